/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/sleeps.h"

#define MOST_SEARCHED_SPANS 256

static struct blame blame_hold(enum cause cause, const struct task_log *task, struct interval range,
			       struct hold hold)
{
	struct blame blame = blame_of(cause, task, range);

	blame.culprit = hold.by;
	blame.label = hold.what;
	return blame;
}

static struct blame blame_stop(const struct schedule *schedule, const struct task_log *task,
			       const struct task_span *span, struct interval range)
{
	struct hold hold =
		holds_find_stop(schedule_holds(schedule), trace_set_tasks(schedule_set(schedule)),
				task->pid, span->time);
	struct blame blame = blame_hold(CAUSE_STOPPED, task, range, hold);

	/* Only its debugger lets a traced task go on. */
	if (span->stack && text_starts_with(span->stack->function, "ptrace_stop"))
		return blame_hold(CAUSE_STOPPED, task, range,
				  (struct hold){ schedule_wake(schedule, span)->waker, "ptrace" });
	if (!hold.what)
		blame.advice =
			schedule_has_clue(schedule, CLUE_SIGNAL) ? ADVICE_EARLIER : ADVICE_SIGNALS;
	return blame;
}

static bool find_freeze(const struct schedule *schedule, const struct task_log *task,
			const struct task_span *span, struct hold *hold)
{
	return span->state == SPAN_SLEEPING && !span->precedes_birth &&
	       holds_find_freeze(schedule_holds(schedule), trace_set_tasks(schedule_set(schedule)),
				 task->pid, span->time, schedule_wake(schedule, span)->waker, hold);
}

static bool was_stopped(const struct schedule *schedule, const struct task_log *task,
			const struct task_span *span)
{
	return span->is_stopped ||
	       (span->began_unseen &&
		holds_was_continued(schedule_holds(schedule),
				    trace_set_tasks(schedule_set(schedule)), task->pid, span->time,
				    schedule_wake(schedule, span)->waker));
}

enum cause sleep_cause(const struct schedule *schedule, const struct task_log *task,
		       const struct task_span *span)
{
	struct hold hold;

	if (was_stopped(schedule, task, span))
		return CAUSE_STOPPED;
	if (find_freeze(schedule, task, span, &hold))
		return CAUSE_FROZEN;
	if (intervals_cover(&task->reclaims, span->time))
		return CAUSE_RECLAIM;
	return span->stack ? span->stack->cause : CAUSE_UNKNOWN;
}

struct blame sleep_blame(const struct schedule *schedule, const struct task_log *task,
			 const struct task_span *span, struct interval range)
{
	struct blame blame = blame_of(sleep_cause(schedule, task, span), task, range);
	struct hold hold;

	if (was_stopped(schedule, task, span))
		return blame_stop(schedule, task, span, range);
	if (find_freeze(schedule, task, span, &hold))
		return blame_hold(CAUSE_FROZEN, task, range, hold);

	blame.stack = span->stack;
	if (blame.cause == CAUSE_MEMORY_HIGH || blame.cause == CAUSE_IO_LIMIT)
		blame.label = task_table_cgroup(trace_set_tasks(schedule_set(schedule)), task->pid,
						span->time.start);
	return blame;
}

bool sleep_cause_is_final(enum cause cause)
{
	return cause_rows[cause].severity == SEVERITY_FAULT;
}

bool sleep_is_likely_timed(const struct schedule *schedule, const struct task_log *task,
			   const struct task_span *span)
{
	size_t timed = 0, expired = 0;

	if (!span->has_timeout)
		return false;

	for (size_t i = 0; i < MOST_SEARCHED_SPANS && (span = intervals_before(&task->spans, span));
	     i++) {
		bool counts = span_is_sleep(span) && span->has_timeout;

		timed += counts;
		expired += counts && schedule_wake(schedule, span)->source == WAKE_TIMER;
	}
	return timed && 10 * expired >= 9 * timed;
}

/* Whether the task spent most of @time on anything but an ordinary sleep. */
static bool is_busy_or_stuck(const struct schedule *schedule, const struct task_log *task,
			     struct interval time)
{
	const struct task_span *span;
	uint64_t sum = 0;

	INTERVALS_EACH (span, &task->spans, time)
		if (span->state != SPAN_SLEEPING || sleep_cause(schedule, task, span))
			sum += interval_overlap(span->time, time);
	return 5 * sum > 4 * interval_length(time);
}

static const struct task_log *find_program(const struct schedule *schedule, int32_t pid)
{
	const struct task_log *task = schedule_task(schedule, pid);

	return task && task->kind == TASK_OF_A_PROGRAM && !task->ended_at ? task : NULL;
}

/* The program that has ended most of its latest waits for other programs. */
static const struct task_log *find_usual_waker(const struct schedule *schedule,
					       const struct task_log *task,
					       const struct task_span *span)
{
	const struct task_log *latest = NULL;
	size_t wakes = 0, own = 0;

	for (size_t i = 0; i < MOST_SEARCHED_SPANS && (span = intervals_before(&task->spans, span));
	     i++) {
		const struct task_log *waker =
			span_is_sleep(span) && !span->precedes_birth ?
				find_program(schedule, schedule_wake(schedule, span)->waker) :
				NULL;

		latest = latest ? latest : waker;
		wakes += waker != NULL;
		own += waker && waker == latest;
	}
	return 2 * own > wakes ? latest : NULL;
}

/* A lock among threads leaves no trace of its holder. */
static const struct task_log *find_only_busy_sibling(const struct schedule *schedule,
						     const struct task_log *task,
						     struct interval time)
{
	const struct task_table *tasks = trace_set_tasks(schedule_set(schedule));
	int32_t process = task_table_process(tasks, task->pid, time.start);
	const struct task_log *other = NULL, *found = NULL;

	while ((other = schedule_next_task(schedule, other))) {
		if (other == task || task_table_process(tasks, other->pid, time.start) != process ||
		    !is_busy_or_stuck(schedule, other, time))
			continue;
		if (found)
			return NULL;
		found = other;
	}
	return found;
}

const struct task_log *sleep_guess_waker(const struct schedule *schedule,
					 const struct task_log *task, const struct task_span *span)
{
	const struct task_log *asked = find_program(schedule, span->last_woken);
	const struct task_log *usual = find_usual_waker(schedule, task, span), *sibling;

	if (asked && (asked == usual || is_busy_or_stuck(schedule, asked, span->time)))
		return asked;
	if (usual && is_busy_or_stuck(schedule, usual, span->time))
		return usual;
	sibling = find_only_busy_sibling(schedule, task, span->time);
	return sibling ? sibling : asked;
}
