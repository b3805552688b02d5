# All that is not the service. The programs link it whole; the public library shows a little of it.
noinst_LTLIBRARIES = lib/libcore.la
LIBCORE = lib/libcore.la $(TRACE_LIBS) $(JANSSON_LIBS)

lib_libcore_la_SOURCES = \
	lib/base/array.h \
	lib/base/budget.c lib/base/budget.h \
	lib/base/buffer.c lib/base/buffer.h \
	lib/base/checksum.h \
	lib/base/counts.c lib/base/counts.h \
	lib/base/cpus.c lib/base/cpus.h \
	lib/base/error.c lib/base/error.h \
	lib/base/io.c lib/base/io.h \
	lib/base/jsonx.c lib/base/jsonx.h \
	lib/base/list.h \
	lib/base/macros.h \
	lib/base/mistakes.c lib/base/mistakes.h \
	lib/base/strlist.c lib/base/strlist.h \
	lib/base/text.c lib/base/text.h \
	lib/base/thread.c lib/base/thread.h \
	lib/base/units.c lib/base/units.h \
	lib/base/value.c lib/base/value.h \
	lib/base/worker.c lib/base/worker.h \
	lib/format/bytes.h \
	lib/format/cpustat.c lib/format/cpustat.h \
	lib/format/header.c lib/format/header.h \
	lib/format/header-encode.c \
	lib/format/header-read.c \
	lib/format/names.c lib/format/names.h \
	lib/format/page.c lib/format/page.h \
	lib/format/reader.c lib/format/reader.h \
	lib/format/survey.c lib/format/survey.h \
	lib/format/survey-header.c \
	lib/format/survey-tail.c \
	lib/format/symbols.c lib/format/symbols.h \
	lib/format/timebase.c lib/format/timebase.h \
	lib/kernel/alarm.c lib/kernel/alarm.h \
	lib/kernel/baseline.c lib/kernel/baseline.h \
	lib/kernel/catalog.c lib/kernel/catalog.h \
	lib/kernel/controls.c lib/kernel/controls.h \
	lib/kernel/event-baseline.c lib/kernel/event-baseline.h \
	lib/kernel/events.c lib/kernel/events.h \
	lib/kernel/functions.c lib/kernel/functions.h \
	lib/kernel/globals.c lib/kernel/globals.h \
	lib/kernel/hotplug.c lib/kernel/hotplug.h \
	lib/kernel/instance.c lib/kernel/instance.h \
	lib/kernel/kallsyms.c lib/kernel/kallsyms.h \
	lib/kernel/marker.c lib/kernel/marker.h \
	lib/kernel/marker-count.c lib/kernel/marker-count.h \
	lib/kernel/pressure.c lib/kernel/pressure.h \
	lib/kernel/probes.c lib/kernel/probes.h \
	lib/kernel/ring.c lib/kernel/ring.h \
	lib/kernel/selection.c lib/kernel/selection.h \
	lib/kernel/tasks.c lib/kernel/tasks.h \
	lib/kernel/tasks-proc.c \
	lib/kernel/tracing.c lib/kernel/tracing.h \
	lib/kernel/undo.c lib/kernel/undo.h \
	lib/record/archive.c lib/record/archive.h \
	lib/record/arrange.c lib/record/arrange.h \
	lib/record/arrange-alarm.c \
	lib/record/arrange-events.c \
	lib/record/arrange-scope.c \
	lib/record/arrange-tracer.c \
	lib/record/description.c lib/record/description.h \
	lib/record/drain.c lib/record/drain.h \
	lib/record/dump.c lib/record/dump.h \
	lib/record/dump-file.c lib/record/dump-file.h \
	lib/record/finish.c lib/record/finish.h \
	lib/record/front.c lib/record/front.h \
	lib/record/geometry.c lib/record/geometry.h \
	lib/record/identity.c lib/record/identity.h \
	lib/record/journal.c lib/record/journal.h \
	lib/record/last-boot.c lib/record/last-boot.h \
	lib/record/ledger.c lib/record/ledger.h \
	lib/record/ledger-text.c \
	lib/record/metadata.c lib/record/metadata.h \
	lib/record/meter.c lib/record/meter.h \
	lib/record/monitor.c lib/record/monitor.h \
	lib/record/name-trim.c lib/record/name-trim.h \
	lib/record/news.c lib/record/news.h \
	lib/record/option-selections.c \
	lib/record/option-table.c \
	lib/record/option-values.c lib/record/option-values.h \
	lib/record/options.c lib/record/options.h \
	lib/record/outputs.c lib/record/outputs.h \
	lib/record/part.c lib/record/part.h \
	lib/record/placement.c lib/record/placement.h \
	lib/record/progress.c lib/record/progress.h \
	lib/record/queue.c lib/record/queue.h \
	lib/record/recorder.c lib/record/recorder.h \
	lib/record/recording.c lib/record/recording.h \
	lib/record/recovery.c \
	lib/record/reopen.c lib/record/reopen.h \
	lib/record/repair.c lib/record/repair.h \
	lib/record/replay.c lib/record/replay.h \
	lib/record/requests.c lib/record/requests.h \
	lib/record/resolve.c lib/record/resolve.h \
	lib/record/retention.c lib/record/retention.h \
	lib/record/rotation.c lib/record/rotation.h \
	lib/record/sequence.c lib/record/sequence.h \
	lib/record/settings.c lib/record/settings.h \
	lib/record/source.c lib/record/source.h \
	lib/record/space.c lib/record/space.h \
	lib/record/spool.c lib/record/spool.h \
	lib/record/state.c lib/record/state.h \
	lib/record/symbol-history.c lib/record/symbol-history.h \
	lib/record/syncer.c lib/record/syncer.h \
	lib/record/target.c lib/record/target.h \
	lib/record/trigger-spec.c lib/record/trigger-spec.h \
	lib/record/triggers.c lib/record/triggers.h \
	lib/record/vigil.c lib/record/vigil.h \
	lib/record/window.c lib/record/window.h \
	lib/record/writer.c lib/record/writer.h

lib_LTLIBRARIES = lib/libflyrec.la
include_HEADERS = lib/flyrec.h
lib_libflyrec_la_SOURCES = lib/api/file.c lib/api/message.c lib/api/message.h lib/api/recording.c
lib_libflyrec_la_LIBADD = $(LIBCORE)
lib_libflyrec_la_LDFLAGS = -version-info 1:0:0 -no-undefined \
	-Wl,--version-script=$(srcdir)/lib/flyrec.map
EXTRA_lib_libflyrec_la_DEPENDENCIES = lib/flyrec.map
EXTRA_DIST += lib/flyrec.map

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = lib/flyrec.pc
