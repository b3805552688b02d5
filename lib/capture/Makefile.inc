lib_libcore_la_SOURCES += \
	lib/capture/address-space.c lib/capture/address-space.h \
	lib/capture/bundle.c lib/capture/bundle.h \
	lib/capture/capture.c lib/capture/capture.h \
	lib/capture/counters.c lib/capture/counters.h \
	lib/capture/coverage-log.c lib/capture/coverage-log.h \
	lib/capture/drain.c lib/capture/drain.h \
	lib/capture/history-drain.c lib/capture/history-drain.h \
	lib/capture/lanes.c lib/capture/lanes.h \
	lib/capture/mapping-log.c lib/capture/mapping-log.h \
	lib/capture/mapping-watch.c lib/capture/mapping-watch.h \
	lib/capture/membership.c lib/capture/membership.h \
	lib/capture/metadata.c lib/capture/metadata.h lib/capture/metadata-private.h \
	lib/capture/metadata-notes.c \
	lib/capture/monitor.c lib/capture/monitor.h \
	lib/capture/own-events.c lib/capture/own-events.h \
	lib/capture/page-mover.c lib/capture/page-mover.h \
	lib/capture/page-store.c lib/capture/page-store.h \
	lib/capture/queue.c lib/capture/queue.h \
	lib/capture/scope.c lib/capture/scope.h \
	lib/capture/setup.c lib/capture/setup.h \
	lib/capture/setup-events.c \
	lib/capture/setup-preset.c \
	lib/capture/setup-resume.c \
	lib/capture/setup-scope.c \
	lib/capture/setup-tracer.c \
	lib/capture/snapshot.c lib/capture/snapshot.h \
	lib/capture/symbol-history.c lib/capture/symbol-history.h \
	lib/capture/symbol-table.c lib/capture/symbol-table.h \
	lib/capture/time-of-day.c lib/capture/time-of-day.h \
	lib/capture/window.c lib/capture/window.h lib/capture/window-private.h \
	lib/capture/window-history.c \
	lib/capture/window-snapshot.c
