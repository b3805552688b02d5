lib_libcore_la_SOURCES += \
	lib/format/address-table.c lib/format/address-table.h \
	lib/format/app-firing.c lib/format/app-firing.h \
	lib/format/bytes.h \
	lib/format/chunk.c lib/format/chunk.h \
	lib/format/compression.c lib/format/compression.h \
	lib/format/context.c lib/format/context.h \
	lib/format/coverage.c lib/format/coverage.h \
	lib/format/cpustat.c lib/format/cpustat.h \
	lib/format/disk-names.c lib/format/disk-names.h \
	lib/format/event.c lib/format/event.h \
	lib/format/event-syntax.c lib/format/event-syntax.h \
	lib/format/header.c lib/format/header.h \
	lib/format/header-encode.c \
	lib/format/header-encode-private.h \
	lib/format/header-encode-v7.c \
	lib/format/header-read.c \
	lib/format/header-read-options.c \
	lib/format/header-read-private.h \
	lib/format/header-read-v6.c \
	lib/format/header-read-v7.c \
	lib/format/input.c lib/format/input.h \
	lib/format/input-kind.c lib/format/input-kind.h \
	lib/format/mapping-history.c lib/format/mapping-history.h \
	lib/format/meter.h \
	lib/format/names.c lib/format/names.h \
	lib/format/names-history.c \
	lib/format/names-private.h \
	lib/format/packed-symbols.h \
	lib/format/page.c lib/format/page.h \
	lib/format/page-builder.c lib/format/page-builder.h \
	lib/format/page-insert.c lib/format/page-insert.h \
	lib/format/page-noise.c lib/format/page-noise.h \
	lib/format/page-private.h \
	lib/format/page-reader.c lib/format/page-reader.h \
	lib/format/process-maps.c lib/format/process-maps.h \
	lib/format/selection.c lib/format/selection.h \
	lib/format/survey.c lib/format/survey.h \
	lib/format/survey-header.c \
	lib/format/survey-tail.c \
	lib/format/symbols.c lib/format/symbols.h \
	lib/format/symbols-last-boot.c \
	lib/format/system-calls.c lib/format/system-calls.h \
	lib/format/task-history.c lib/format/task-history.h \
	lib/format/timebase.c lib/format/timebase.h \
	lib/format/trace.c lib/format/trace.h \
	lib/format/trace-writer.c lib/format/trace-writer.h \
	lib/format/wall-clock.c lib/format/wall-clock.h \
	lib/format/words.c lib/format/words.h

# A row for each system call of the target. The two names that are left out are no calls.
BUILT_SOURCES += lib/format/system-calls.inc
CLEANFILES += lib/format/system-calls.inc

lib/format/system-calls.inc: Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && echo '#include <asm/unistd.h>' | \
		$(CC) $(CPPFLAGS) $(CFLAGS) -E -dM - | \
		$(SED) -n '/ __NR_syscalls /d; / __NR_arch_specific_syscall /d; s/^#define __NR_\([a-z0-9_]*\) .*/{ "\1", __NR_\1 },/p' | \
		LC_ALL=C sort >$@.tmp && test -s $@.tmp && mv $@.tmp $@
