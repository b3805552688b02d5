# All that is not the service. The programs link it whole; the public library shows a little of it.
noinst_LTLIBRARIES = lib/libcore.la
LIBCORE = lib/libcore.la $(TRACE_LIBS) $(JANSSON_LIBS) $(OPTIONAL_LIBS)
OPTIONAL_LIBS = $(ZSTD_LIBS) $(ZLIB_LIBS) $(LIBELF_LIBS)

lib_libcore_la_SOURCES = \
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
	lib/base/worker.c lib/base/worker.h \
	lib/capture/counters.c lib/capture/counters.h \
	lib/capture/coverage-log.c lib/capture/coverage-log.h \
	lib/capture/dating.c lib/capture/dating.h \
	lib/capture/detection.c lib/capture/detection.h \
	lib/capture/drain.c lib/capture/drain.h \
	lib/capture/dry-run.c lib/capture/dry-run.h \
	lib/capture/lanes.c lib/capture/lanes.h \
	lib/capture/membership.c lib/capture/membership.h \
	lib/capture/metadata.c lib/capture/metadata.h \
	lib/capture/monitor.c lib/capture/monitor.h \
	lib/capture/own-events.c lib/capture/own-events.h \
	lib/capture/page-store.c lib/capture/page-store.h \
	lib/capture/queue.c lib/capture/queue.h \
	lib/capture/scope.c lib/capture/scope.h \
	lib/capture/setup.c lib/capture/setup.h \
	lib/capture/setup-alarm.c \
	lib/capture/setup-events.c \
	lib/capture/setup-resume.c \
	lib/capture/setup-scope.c \
	lib/capture/setup-tracer.c \
	lib/capture/snapshot.c lib/capture/snapshot.h \
	lib/capture/source.c lib/capture/source.h \
	lib/capture/stand-in.c lib/capture/stand-in.h \
	lib/capture/symbol-history.c lib/capture/symbol-history.h \
	lib/capture/symbol-table.c lib/capture/symbol-table.h \
	lib/capture/time-of-day.c lib/capture/time-of-day.h \
	lib/capture/triggers.c lib/capture/triggers.h \
	lib/capture/triggers-event.c lib/capture/triggers-event.h \
	lib/capture/triggers-exit.c lib/capture/triggers-exit.h \
	lib/capture/triggers-latency.c lib/capture/triggers-latency.h \
	lib/capture/window.c lib/capture/window.h \
	lib/file/chunks.c \
	lib/file/dump.c \
	lib/file/earlier.c lib/file/earlier.h \
	lib/file/finish.c \
	lib/file/front.c \
	lib/file/holes.c \
	lib/file/journal.c lib/file/journal.h \
	lib/file/live-header.c \
	lib/file/location.c lib/file/location.h \
	lib/file/packer.c lib/file/packer.h \
	lib/file/pages.c lib/file/pages.h \
	lib/file/part.c lib/file/part.h \
	lib/file/part-private.h \
	lib/file/readback.c \
	lib/file/reopen.c \
	lib/file/replay.c \
	lib/file/space.c \
	lib/file/spool.c \
	lib/file/tail.c \
	lib/file/trim.c \
	lib/file/writer.c lib/file/writer.h \
	lib/format/bytes.h \
	lib/format/chunk.c lib/format/chunk.h \
	lib/format/compression.c lib/format/compression.h \
	lib/format/coverage.c lib/format/coverage.h \
	lib/format/cpustat.c lib/format/cpustat.h \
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
	lib/format/names-history.c lib/format/names-private.h \
	lib/format/names.c lib/format/names.h \
	lib/format/page.c lib/format/page.h \
	lib/format/page-builder.c lib/format/page-builder.h \
	lib/format/page-insert.c lib/format/page-insert.h \
	lib/format/page-private.h \
	lib/format/page-reader.c lib/format/page-reader.h \
	lib/format/process-maps.c lib/format/process-maps.h \
	lib/format/reader.c lib/format/reader.h \
	lib/format/selection.c lib/format/selection.h \
	lib/format/span.c lib/format/span.h \
	lib/format/survey-holes.c \
	lib/format/survey.c lib/format/survey.h \
	lib/format/survey-header.c \
	lib/format/survey-tail.c \
	lib/format/symbols.c lib/format/symbols.h \
	lib/format/task-history.c lib/format/task-history.h \
	lib/format/timebase.c lib/format/timebase.h \
	lib/format/trace.c lib/format/trace.h \
	lib/format/trace-writer.c lib/format/trace-writer.h \
	lib/format/track.c lib/format/track.h \
	lib/format/words.c lib/format/words.h \
	lib/format/wall-clock.c lib/format/wall-clock.h \
	lib/kernel/alarm.c lib/kernel/alarm.h \
	lib/kernel/attribution.c lib/kernel/attribution.h \
	lib/kernel/baseline.c lib/kernel/baseline.h \
	lib/kernel/catalog.c lib/kernel/catalog.h \
	lib/kernel/cgroup.c lib/kernel/cgroup.h \
	lib/kernel/controls.c lib/kernel/controls.h \
	lib/kernel/elf-file.c lib/kernel/elf-file.h \
	lib/kernel/event-baseline.c lib/kernel/event-baseline.h \
	lib/kernel/event-fields.c lib/kernel/event-fields.h \
	lib/kernel/elf-symbol.c lib/kernel/elf-symbol.h \
	lib/kernel/events.c lib/kernel/events.h \
	lib/kernel/exits.c lib/kernel/exits.h \
	lib/kernel/function-name.c lib/kernel/function-name.h \
	lib/kernel/functions.c lib/kernel/functions.h \
	lib/kernel/globals.c lib/kernel/globals.h \
	lib/kernel/holdings.h \
	lib/kernel/instance.c lib/kernel/instance.h \
	lib/kernel/kallsyms.c lib/kernel/kallsyms.h \
	lib/kernel/latency-histograms.c \
	lib/kernel/latency.c lib/kernel/latency.h \
	lib/kernel/latency-private.h \
	lib/kernel/latency-timer.c \
	lib/kernel/marker.c lib/kernel/marker.h \
	lib/kernel/memory.c lib/kernel/memory.h \
	lib/kernel/pressure.c lib/kernel/pressure.h \
	lib/kernel/probes.c lib/kernel/probes.h \
	lib/kernel/ring.c lib/kernel/ring.h \
	lib/kernel/task-lists.c lib/kernel/task-lists.h \
	lib/kernel/tasks.c lib/kernel/tasks.h \
	lib/kernel/tasks-proc.c \
	lib/kernel/top-level.c lib/kernel/top-level.h \
	lib/kernel/tracing.c lib/kernel/tracing.h \
	lib/kernel/uprobes.c lib/kernel/uprobes.h \
	lib/kernel/undo.c lib/kernel/undo.h \
	lib/options/change.c lib/options/change.h \
	lib/options/option-selections.c \
	lib/options/option-table.c \
	lib/options/option-values.c lib/options/option-values.h \
	lib/options/options.c lib/options/options.h \
	lib/options/resolve.c lib/options/resolve.h \
	lib/options/settings.c lib/options/settings.h \
	lib/options/trigger-spec.c lib/options/trigger-spec.h \
	lib/output/dump-sink.c \
	lib/output/file-sink.c lib/output/file-sink.h \
	lib/output/pump.c lib/output/pump.h \
	lib/output/series.c lib/output/series.h \
	lib/output/sink.h \
	lib/recorder/carry.c lib/recorder/carry.h \
	lib/recorder/flight.c lib/recorder/flight.h \
	lib/recorder/flight-private.h \
	lib/recorder/flight-save.c \
	lib/recorder/last-boot.c lib/recorder/last-boot.h \
	lib/recorder/lifecycle.c lib/recorder/lifecycle.h \
	lib/recorder/mode.h \
	lib/recorder/recorder.c lib/recorder/recorder.h \
	lib/recorder/recorder-adopt.c \
	lib/recorder/recorder-private.h \
	lib/recorder/recorder-setup.c \
	lib/recorder/recovery.c lib/recorder/recovery.h \
	lib/recorder/requests.c lib/recorder/requests.h \
	lib/recorder/streaming.c lib/recorder/streaming.h \
	lib/recorder/succession.c \
	lib/recorder/supervisor.c lib/recorder/supervisor.h \
	lib/recorder/trigger-policy.c lib/recorder/trigger-policy.h \
	lib/state/carryover.c lib/state/carryover.h \
	lib/state/directory.c lib/state/directory.h \
	lib/state/file-age.c lib/state/file-age.h \
	lib/state/file-index.c lib/state/file-index.h \
	lib/state/reserved-file.c lib/state/reserved-file.h \
	lib/state/retention.c lib/state/retention.h \
	lib/state/session-file.c lib/state/session-file.h \
	lib/state/session-file-text.c \
	lib/state/wanted-pids.c lib/state/wanted-pids.h \
	lib/state/wanted-file.c lib/state/wanted-file.h \
	lib/status/progress.c lib/status/progress.h \
	lib/status/status.c lib/status/status.h \
	lib/status/totals.h \
	lib/stream/channel.c lib/stream/channel.h \
	lib/stream/description.c lib/stream/description.h \
	lib/stream/frame.c lib/stream/frame.h \
	lib/stream/held-dump.c lib/stream/held-dump.h \
	lib/stream/inbox.c lib/stream/inbox.h \
	lib/stream/received-file.c lib/stream/received-file.h \
	lib/stream/receiver.c lib/stream/receiver.h \
	lib/stream/send-dump-sink.c \
	lib/stream/send-sink.c lib/stream/send-sink.h \
	lib/stream/sender.c lib/stream/sender.h \
	lib/stream/sent-file.c lib/stream/sent-file.h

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

# Reading traces for people. Only the command line links it, so the daemon carries none of it.
noinst_LIBRARIES += lib/libconvert.a
LIBCONVERT = lib/libconvert.a
lib_libconvert_a_SOURCES = \
	lib/convert/cut.c lib/convert/cut.h \
	lib/convert/decoder.c lib/convert/decoder.h \
	lib/convert/excerpt.c lib/convert/excerpt.h \
	lib/convert/fields.c lib/convert/fields.h \
	lib/convert/filter.c lib/convert/filter.h \
	lib/convert/findings.c lib/convert/findings.h \
	lib/convert/graph.c lib/convert/graph.h \
	lib/convert/instants.c lib/convert/instants.h \
	lib/convert/merge.c lib/convert/merge.h \
	lib/convert/merge-symbols.c lib/convert/merge-symbols.h \
	lib/convert/moment.c lib/convert/moment.h \
	lib/convert/query.c lib/convert/query.h \
	lib/convert/range.c lib/convert/range.h \
	lib/convert/rewrite.c lib/convert/rewrite.h \
	lib/convert/sieve.c lib/convert/sieve.h \
	lib/convert/sources.c lib/convert/sources.h \
	lib/export/folded.c lib/export/folded.h \
	lib/export/json-lines.c lib/export/json-lines.h \
	lib/export/report.c lib/export/report.h

EXTRA_DIST += lib/export/perfetto.proto
if HAVE_PROTOBUF
lib_libconvert_a_SOURCES += \
	lib/export/perfetto.c lib/export/perfetto.h \
	lib/export/perfetto-event.c lib/export/perfetto-event.h \
	lib/export/perfetto-packets.c lib/export/perfetto-packets.h
schema = lib/export/perfetto.pb-c.c lib/export/perfetto.pb-c.h
BUILT_SOURCES += $(schema)
CLEANFILES += $(schema)

# protoc's code is not held to this project's warnings.
noinst_LIBRARIES += lib/libschema.a
LIBCONVERT += lib/libschema.a $(PROTOBUF_LIBS)
nodist_lib_libschema_a_SOURCES = $(schema)
lib_libschema_a_CFLAGS =

lib/export/%.pb-c.c lib/export/%.pb-c.h: lib/export/%.proto
	$(AM_V_GEN)$(MKDIR_P) lib && $(PROTOC) -I$(srcdir)/lib --c_out=lib $<
endif
