/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/task-times.h"

#include "analyze/cpu-blame.h"
#include "analyze/sleeps.h"

static void take_runnable(void *context, const struct blame *blame)
{
	uint64_t *sums = context;

	sums[cause_rows[blame->cause].activity == ACTIVITY_THROTTLED ? ACTIVITY_THROTTLED :
								       ACTIVITY_RUNNABLE] +=
		blame->duration;
}

/* A disk's interrupt often wakes a journal or a worker, which then wakes the task. */
static bool was_woken_by_disk(const struct schedule *schedule, const struct task_span *span)
{
	const struct wake *wake = schedule_wake(schedule, span);
	const struct task_log *waker = schedule_task(schedule, wake->waker);
	const struct task_span *rest;

	if (span->state != SPAN_BLOCKED || !waker)
		return wake->source == WAKE_DISK;
	if (waker->kind != TASK_WORKER)
		return waker->kind == TASK_JOURNAL;

	rest = span_before(waker,
			   span_before(waker, intervals_until(&waker->spans, span->time.end)));
	return rest && schedule_wake(schedule, rest)->source == WAKE_DISK;
}

static enum activity activity_of_sleep(const struct schedule *schedule, const struct task_log *task,
				       const struct task_span *span)
{
	enum cause cause = sleep_cause(schedule, task, span);

	if (cause == CAUSE_UNKNOWN && !span->began_unseen && was_woken_by_disk(schedule, span) &&
	    (span->state == SPAN_BLOCKED || task->kind == TASK_OF_A_PROGRAM))
		return ACTIVITY_DISK;
	return cause_rows[cause].activity;
}

void task_times_add(const struct schedule *schedule, const struct task_log *task,
		    struct interval range, uint64_t sums[ACTIVITIES])
{
	const struct task_span *span;

	if (task->ended_at)
		range = interval_clip((struct interval){ 0, task->ended_at }, range);
	span = intervals_first_in(&task->spans, (struct interval){ range.start, UINT64_MAX });
	if (span && span->precedes_birth && !intervals_before(&task->spans, span))
		range = interval_clip((struct interval){ span->time.end, UINT64_MAX }, range);

	sums[ACTIVITY_UNKNOWN] += interval_length(range) - intervals_cover(&task->spans, range);
	INTERVALS_EACH (span, &task->spans, range) {
		struct interval time = interval_clip(span->time, range);

		if (span_is_runnable(span)) {
			cpu_blame_runnable(schedule, task, span, time, span->priority,
					   &(struct blame_sink){ take_runnable, sums });
		} else if (span->state == SPAN_RUNNING) {
			uint64_t reclaiming = intervals_cover(&task->reclaims, time);

			sums[ACTIVITY_MEMORY] += reclaiming;
			sums[ACTIVITY_RUNNING] += interval_length(time) - reclaiming;
		} else if (!span->precedes_birth) {
			sums[activity_of_sleep(schedule, task, span)] += interval_length(time);
		}
	}
}

enum activity task_times_find_main(const struct schedule *schedule, const struct task_log *task,
				   struct interval range)
{
	enum activity main = ACTIVITY_UNKNOWN;
	uint64_t sums[ACTIVITIES] = { 0 };

	task_times_add(schedule, task, range, sums);
	for (enum activity activity = 0; activity < ACTIVITIES; activity++)
		if (sums[activity] > sums[main])
			main = activity;
	return main;
}
