lib_libreading_a_SOURCES += \
	lib/analyze/blame.h \
	lib/analyze/causes.c lib/analyze/causes.h \
	lib/analyze/clues.c lib/analyze/clues.h \
	lib/analyze/cpu-blame.c lib/analyze/cpu-blame.h \
	lib/analyze/disks.c lib/analyze/disks.h \
	lib/analyze/graph.c lib/analyze/graph.h \
	lib/analyze/holds.c lib/analyze/holds.h \
	lib/analyze/inference.c lib/analyze/inference.h \
	lib/analyze/interrupts.c lib/analyze/interrupts.h \
	lib/analyze/intervals.c lib/analyze/intervals.h \
	lib/analyze/known-events.c lib/analyze/known-events.h \
	lib/analyze/lengths.c lib/analyze/lengths.h \
	lib/analyze/periods.c lib/analyze/periods.h \
	lib/analyze/rhythm.c lib/analyze/rhythm.h \
	lib/analyze/run-queue.c lib/analyze/run-queue.h \
	lib/analyze/schedule.c lib/analyze/schedule.h \
	lib/analyze/schedule-private.h \
	lib/analyze/schedule-read.c \
	lib/analyze/sleep-sites.c lib/analyze/sleep-sites.h \
	lib/analyze/sleeps.c lib/analyze/sleeps.h \
	lib/analyze/stacks.c lib/analyze/stacks.h \
	lib/analyze/stall.c lib/analyze/stall.h \
	lib/analyze/stall-search.c lib/analyze/stall-search.h \
	lib/analyze/summary.c lib/analyze/summary.h \
	lib/analyze/task-kind.c lib/analyze/task-kind.h \
	lib/analyze/task-times.c lib/analyze/task-times.h \
	lib/analyze/ticks.c lib/analyze/ticks.h \
	lib/analyze/timeline.c lib/analyze/timeline.h \
	lib/analyze/trigger-event.c lib/analyze/trigger-event.h \
	lib/analyze/trigger-question.c lib/analyze/trigger-question.h \
	lib/analyze/visibility.c lib/analyze/visibility.h \
	lib/analyze/waker-walk.c lib/analyze/waker-walk.h
