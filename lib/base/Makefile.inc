lib_libcore_la_SOURCES += \
	lib/base/budget.c lib/base/budget.h \
	lib/base/buffer.c lib/base/buffer.h \
	lib/base/counts.c lib/base/counts.h \
	lib/base/cpus.c lib/base/cpus.h \
	lib/base/crc32.c lib/base/crc32.h \
	lib/base/credentials.c lib/base/credentials.h \
	lib/base/error.c lib/base/error.h \
	lib/base/io.c lib/base/io.h \
	lib/base/jsonx.c lib/base/jsonx.h \
	lib/base/list.h \
	lib/base/macros.h \
	lib/base/mistakes.c lib/base/mistakes.h \
	lib/base/program.c lib/base/program.h \
	lib/base/scheduling.c lib/base/scheduling.h \
	lib/base/strlist.c lib/base/strlist.h \
	lib/base/table.c lib/base/table.h \
	lib/base/text.c lib/base/text.h \
	lib/base/thread.c lib/base/thread.h \
	lib/base/units.c lib/base/units.h \
	lib/base/version.c lib/base/version.h \
	lib/base/worker.c lib/base/worker.h

# A tarball has the commit that it was made from. Root's git refuses a user's clone, and the file then stays.
BUILT_SOURCES += lib/base/commit.inc
CLEANFILES += lib/base/commit.inc
.PHONY: always
lib/base/commit.inc: always
	@$(MKDIR_P) $(@D); commit=$$(cd $(srcdir) && \
		if test -e .git; then git rev-parse --short=7 HEAD; else cat lib/base/commit; fi 2>/dev/null); \
	if test -z "$$commit"; then test -e $@ || echo '""' >$@; \
	else grep -qs "$$commit" $@ || echo "\"+$$commit\"" >$@; fi

dist-hook: lib/base/commit.inc
	tr -d '"+' <$< >$(distdir)/lib/base/commit
