lib_libreading_a_SOURCES += \
	lib/analyze/graph.c lib/analyze/graph.h \
	lib/analyze/inference.c lib/analyze/inference.h \
	lib/analyze/known-events.c lib/analyze/known-events.h \
	lib/analyze/periods.c lib/analyze/periods.h \
	lib/analyze/summary.c lib/analyze/summary.h \
	lib/analyze/timeline.c lib/analyze/timeline.h \
	lib/analyze/trigger-event.c lib/analyze/trigger-event.h \
	lib/analyze/visibility.c lib/analyze/visibility.h
