/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * No event says that a cgroup is throttled. Its tasks stay runnable, though the CPU may go idle,
 * and run again soon after the cgroup's own timer has renewed the quota.
 */
#include "analyze/run-queue.h"

/* Leaving idle, or a wakeup on its way from another CPU, takes less. */
#define SHORTEST_THROTTLING MILLISECOND

/* One wait must be this much longer than what follows the refill; each of several, less so. */
#define ALONE_RATIO 40
#define REPEATED_RATIO 3

#define MOST_NEIGHBOURS 4
#define MOST_SEARCHED_SPANS 2000

struct queued run_queue_find(const struct task_log *task, const struct task_span *span,
			     uint64_t time)
{
	const struct migration *next = intervals_first_in(
		&task->migrations, (struct interval){ time + 1, span->time.end });
	const struct migration *last = intervals_until(&task->migrations, time + 1);

	if (next)
		return (struct queued){ { time, next->time.start }, next->from_cpu };
	return (struct queued){ { time, span->time.end },
				last && last->time.start >= span->time.start ? last->to_cpu :
									       span->cpu };
}

/* Who had the CPUs while a task waited for them. */
struct occupancy {
	uint64_t idle;
	uint64_t real_time;
	uint64_t same_cgroup;
	bool went_idle;
};

static struct occupancy find_occupancy(const struct schedule *schedule, const struct task_log *task,
				       const struct task_span *span, uint64_t until)
{
	const struct task_table *tasks = trace_set_tasks(schedule_set(schedule));
	const char *cgroup = task_table_cgroup(tasks, task->pid, span->time.start);
	struct queued queued = { .time.end = span->time.start };
	struct occupancy found = { 0 };
	const struct turn *turn;

	while (queued.time.end < until) {
		queued = run_queue_find(task, span, queued.time.end);
		queued.time.end = MIN(queued.time.end, until);
		if (queued.cpu == NO_CPU)
			continue;

		INTERVALS_EACH (turn, schedule_turns(schedule, queued.cpu), queued.time) {
			uint64_t length = interval_overlap(turn->time, queued.time);

			if (!turn->pid) {
				found.idle += length;
				found.went_idle |=
					turn->time.start >= queued.time.start &&
					span->state == SPAN_PREEMPTED && !span->began_unseen &&
					turn->time.start + SHORTEST_THROTTLING < queued.time.end;
			} else if (turn->priority < FIRST_NORMAL_PRIORITY) {
				found.real_time += length;
			} else if (*cgroup &&
				   strcmp(cgroup, task_table_cgroup(tasks, turn->pid,
								    turn->time.start)) == 0) {
				found.same_cgroup += length;
			}
		}
	}
	return found;
}

static const struct refill *find_last_refill(const struct schedule *schedule, struct interval time,
					     bool is_real_time)
{
	const struct intervals *refills = interrupts_refills(schedule_interrupts(schedule));
	const struct refill *refill = intervals_until(refills, time.end + 1);

	for (; refill && refill->time.start > time.start;
	     refill = intervals_before(refills, refill))
		if (refill->is_real_time == is_real_time)
			return refill;
	return NULL;
}

static bool follows_soon(const struct task_span *span, const struct refill *refill, uint64_t ratio)
{
	return refill && !span->is_open &&
	       span->time.end - refill->time.start < interval_length(span->time) / ratio;
}

/* Without migration events, a CPU may be idle because the task has been moved. */
static bool left_cpu_idle(const struct schedule *schedule, const struct task_log *task,
			  const struct task_span *span)
{
	const struct task_span *next = span_after(task, span);

	return (schedule_has_clue(schedule, CLUE_MIGRATION) || !next || next->cpu == span->cpu) &&
	       find_occupancy(schedule, task, span, span->time.end).went_idle;
}

/* Whether most of the task's other waits of such a length look throttled, and by the same timer. */
static bool has_throttled_neighbours(const struct schedule *schedule, const struct task_log *task,
				     const struct task_span *span, const struct refill *refill)
{
	const void *(*const steps[])(const struct intervals *, const void *) = { intervals_before,
										 intervals_after };
	uint64_t shortest =
		MAX(MIN(interval_length(span->time) / 2, 20 * MILLISECOND), SHORTEST_THROTTLING);
	size_t waits = 0, throttled = 0;

	for (size_t way = 0; way < ARRAY_SIZE(steps); way++) {
		const struct task_span *other = span;

		for (size_t i = 0, found = 0; i < MOST_SEARCHED_SPANS && found < MOST_NEIGHBOURS &&
					      (other = steps[way](&task->spans, other));
		     i++) {
			const struct refill *own;

			if (!span_is_runnable(other) || interval_length(other->time) < shortest)
				continue;

			own = find_last_refill(schedule, other->time, false);
			found++;
			waits++;
			throttled += (follows_soon(other, own, REPEATED_RATIO) &&
				      (!refill || own->timer == refill->timer)) ||
				     left_cpu_idle(schedule, task, other);
		}
	}
	return 2 * throttled > waits;
}

enum throttling run_queue_find_throttling(const struct schedule *schedule,
					  const struct task_log *task, const struct task_span *span,
					  uint64_t *until)
{
	bool has_timers = schedule_has_clue(schedule, CLUE_HRTIMER_ENTRY);
	const struct refill *refill;
	struct occupancy occupancy;

	if (interval_length(span->time) < SHORTEST_THROTTLING ||
	    span->priority < FIRST_NORMAL_PRIORITY ||
	    (task->kind != TASK_OF_A_PROGRAM && task->kind != TASK_OF_FLYREC) ||
	    strcmp(task_table_cgroup(trace_set_tasks(schedule_set(schedule)), task->pid,
				     span->time.start),
		   "/") == 0)
		return NOT_THROTTLED;

	refill = span->is_open ? NULL : find_last_refill(schedule, span->time, false);
	*until = refill ? refill->time.start : span->time.end;
	occupancy = find_occupancy(schedule, task, span, *until);
	if (refill && (occupancy.went_idle || occupancy.idle >= SHORTEST_THROTTLING))
		return THROTTLED;
	if (!refill && occupancy.went_idle && left_cpu_idle(schedule, task, span))
		return LIKELY_THROTTLED;
	if (2 * (occupancy.real_time + occupancy.same_cgroup) > *until - span->time.start)
		return NOT_THROTTLED;

	if (follows_soon(span, refill, ALONE_RATIO))
		return LIKELY_THROTTLED;
	if ((follows_soon(span, refill, 1) || span->is_open || !has_timers) &&
	    has_throttled_neighbours(schedule, task, span, refill))
		return has_timers ? LIKELY_THROTTLED : MAYBE_THROTTLED;
	return NOT_THROTTLED;
}

bool run_queue_ends_real_time_throttling(const struct schedule *schedule,
					 const struct task_span *span)
{
	return follows_soon(span, find_last_refill(schedule, span->time, true), REPEATED_RATIO);
}
