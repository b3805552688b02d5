/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/cpu-blame.h"

#include "analyze/run-queue.h"

/* A fair scheduler lets no task keep an equal off the CPU for this long. */
#define LONGEST_FAIR_TURN (40 * MILLISECOND)

/* A CPU leaves even its deepest idle state in less. */
#define LONGEST_IDLE_EXIT (2 * MILLISECOND)

#define STOOD_STILL "stood still: hypervisor, firmware or interrupts off"

struct charge {
	const struct schedule *schedule;
	const struct task_log *task;
	const struct blame_sink *sink;
	uint32_t cpu;
};

static struct blame blame_on_cpu(const struct charge *charge, enum cause cause,
				 struct interval time, const char *label)
{
	struct blame blame = blame_of(cause, charge->task, time);

	blame.cpu = charge->cpu;
	blame.label = label;
	blame.is_inferred = cause == CAUSE_CPU_ABSENT;
	return blame;
}

/* A long handler has no ticks either. */
static uint64_t find_absence(const struct charge *charge, struct interval range)
{
	const struct interrupts *interrupts = schedule_interrupts(charge->schedule);
	const struct interval *gap;
	uint64_t sum = 0;

	INTERVALS_EACH (gap, interrupts_missed_ticks(interrupts, charge->cpu), range)
		sum += interval_overlap(*gap, range) -
		       intervals_cover(interrupts_on(interrupts, charge->cpu),
				       interval_clip(*gap, range));
	return sum;
}

/* Gives @range to @rest, less the interrupts, and less the time without ticks if that counts. */
static void share_out(const struct charge *charge, struct interval range, struct blame rest,
		      bool counts_absence)
{
	struct blame absence = blame_on_cpu(charge, CAUSE_CPU_ABSENT, range, STOOD_STILL);
	const struct interruption *interruption;

	absence.among = rest.among = range;
	absence.duration = counts_absence ? find_absence(charge, range) : 0;
	rest.duration = interval_length(range) - absence.duration;
	INTERVALS_EACH (interruption,
			interrupts_on(schedule_interrupts(charge->schedule), charge->cpu), range) {
		struct blame blame =
			blame_on_cpu(charge, CAUSE_INTERRUPTS,
				     interval_clip(interruption->time, range), interruption->label);

		rest.duration -= blame.duration;
		blame_give(charge->sink, blame);
	}
	blame_give(charge->sink, absence);
	blame_give(charge->sink, rest);
}

/* The stack of the sleep after @span, if the sleep before it was in the same system call. */
static const struct stack *find_surrounding_call(const struct task_log *task,
						 const struct task_span *span)
{
	const struct task_span *before = span, *after = span;

	for (int i = 0; i < 8 && before && !span_is_sleep(before); i++)
		before = span_before(task, before);
	for (int i = 0; i < 8 && after && !span_is_sleep(after); i++)
		after = span_after(task, after);
	if (!before || !after || !before->stack || !after->stack)
		return NULL;
	return strcmp(before->stack->system_call, after->stack->system_call) == 0 ? after->stack :
										    NULL;
}

void cpu_blame_running(const struct schedule *schedule, const struct task_log *task,
		       const struct task_span *span, struct interval range,
		       const struct blame_sink *sink)
{
	const struct charge charge = { schedule, task, sink, span->cpu };
	struct blame running = task->kind == TASK_FOR_INTERRUPTS ?
				       blame_on_cpu(&charge, CAUSE_INTERRUPTS, range, task->name) :
				       blame_of(CAUSE_RUNNING, task, range);
	const struct interval *reclaim;

	running.stack = find_surrounding_call(task, span);
	if (!schedule_has_clue(schedule, CLUE_HRTIMER_ENTRY))
		running.advice = ADVICE_INTERRUPTS;
	INTERVALS_EACH (reclaim, &task->reclaims, range) {
		struct interval time = interval_clip(*reclaim, range);

		share_out(&charge, (struct interval){ range.start, time.start }, running, true);
		share_out(&charge, time, blame_of(CAUSE_RECLAIM, task, time), true);
		range.start = time.end;
	}
	share_out(&charge, range, running, true);
}

static struct blame blame_idle_turn(const struct charge *charge, const struct task_span *span,
				    struct interval time)
{
	if (span->began_unseen)
		return blame_unknown(charge->task, time, "not yet seen",
				     schedule_advise(charge->schedule, time));
	if (interval_length(span->time) < LONGEST_IDLE_EXIT)
		return blame_on_cpu(charge, CAUSE_CPU_ABSENT, time, "was leaving idle");
	if (!schedule_has_clue(charge->schedule, CLUE_HRTIMER_ENTRY))
		return blame_unknown(charge->task, time, "runnable beside an idle CPU",
				     ADVICE_TIMERS);
	if (span->is_open)
		return blame_unknown(charge->task, time, "runnable beside an idle CPU",
				     ADVICE_LATER);
	return blame_on_cpu(charge, CAUSE_CPU_ABSENT, time, STOOD_STILL);
}

/* A task that is woken can find a less urgent one in code that cannot be preempted. */
static bool is_real_time_throttled(const struct schedule *schedule, const struct task_span *span,
				   const struct turn *turn)
{
	return span->priority < FIRST_NORMAL_PRIORITY && turn->priority > span->priority &&
	       interval_length(span->time) >= LONGEST_IDLE_EXIT &&
	       (turn->is_real_time_throttled ||
		run_queue_ends_real_time_throttling(schedule, span) ||
		(span->state == SPAN_PREEMPTED && !span->began_unseen &&
		 turn->time.start >= span->time.start &&
		 (span->priority < 0 || turn->priority >= FIRST_NORMAL_PRIORITY)));
}

static struct blame blame_turn(const struct charge *charge, const struct task_span *span,
			       const struct turn *turn, struct interval time,
			       int16_t victim_priority)
{
	const struct task_log *other = schedule_task(charge->schedule, turn->pid);
	bool is_inversion = victim_priority < turn->priority && turn->priority < span->priority;
	struct blame blame = blame_on_cpu(
		charge, is_inversion ? CAUSE_PRIORITY_INVERSION : CAUSE_PREEMPTED, time, NULL);

	if (is_real_time_throttled(charge->schedule, span, turn))
		return blame_on_cpu(charge, CAUSE_RT_THROTTLING, time, NULL);
	if (!turn->pid)
		return blame_idle_turn(charge, span, time);
	if (other && other->kind == TASK_FOR_INTERRUPTS)
		return blame_on_cpu(charge, CAUSE_INTERRUPTS, time, other->name);
	if (turn->pid == charge->task->pid)
		return blame_of(CAUSE_RUNNING, charge->task, time);

	if (span->priority >= FIRST_NORMAL_PRIORITY && turn->priority >= span->priority &&
	    interval_overlap(turn->time, span->time) > LONGEST_FAIR_TURN &&
	    !schedule_has_clue(charge->schedule, CLUE_HRTIMER_ENTRY))
		return blame_unknown(charge->task, time,
				     "runnable for longer than its share explains", ADVICE_TIMERS);

	blame.culprit = turn->pid;
	return blame;
}

static void blame_unseen_turn(const struct charge *charge, struct interval time)
{
	blame_give(charge->sink, blame_unknown(charge->task, time,
					       "runnable behind tasks that the trace does not show",
					       schedule_advise(charge->schedule, time)));
}

static void blame_queued(const struct charge *charge, const struct task_span *span,
			 struct interval range, int16_t victim_priority)
{
	/* Behind a task that keeps the CPU anyway, it changes little that the CPU comes and goes.
	 */
	bool counts_absence =
		4 * find_absence(charge, span->time) > 3 * interval_length(span->time);
	const struct turn *turn;

	INTERVALS_EACH (turn, schedule_turns(charge->schedule, charge->cpu), range) {
		struct interval time = interval_clip(turn->time, range);
		struct blame blame = blame_turn(charge, span, turn, time, victim_priority);

		blame_unseen_turn(charge, (struct interval){ range.start, time.start });
		if (blame.cause == CAUSE_RT_THROTTLING)
			blame_give(charge->sink, blame);
		else
			share_out(charge, time, blame, counts_absence && turn->pid);
		range.start = time.end;
	}
	blame_unseen_turn(charge, range);
}

static struct blame blame_throttling(const struct schedule *schedule, const struct task_log *task,
				     struct interval time, enum throttling throttling)
{
	struct blame blame = blame_of(CAUSE_CPU_QUOTA, task, time);

	if (throttling == MAYBE_THROTTLED)
		return blame_unknown(task, time, "runnable, and perhaps throttled by its CPU quota",
				     ADVICE_TIMERS);

	blame.label =
		task_table_cgroup(trace_set_tasks(schedule_set(schedule)), task->pid, time.start);
	blame.is_inferred = throttling == LIKELY_THROTTLED;
	blame.advice =
		schedule_has_clue(schedule, CLUE_HRTIMER_ENTRY) ? ADVICE_NONE : ADVICE_TIMERS;
	return blame;
}

void cpu_blame_runnable(const struct schedule *schedule, const struct task_log *task,
			const struct task_span *span, struct interval range,
			int16_t victim_priority, const struct blame_sink *sink)
{
	uint64_t until = 0;
	enum throttling throttling = run_queue_find_throttling(schedule, task, span, &until);

	if (throttling != NOT_THROTTLED) {
		struct interval time = interval_clip((struct interval){ 0, until }, range);

		blame_give(sink, blame_throttling(schedule, task, time, throttling));
		range.start = time.end;
	}

	while (range.start < range.end) {
		struct queued queued = run_queue_find(task, span, range.start);
		const struct charge charge = { schedule, task, sink, queued.cpu };

		queued.time = interval_clip(queued.time, range);
		if (queued.cpu == NO_CPU)
			blame_unseen_turn(&charge, queued.time);
		else
			blame_queued(&charge, span, queued.time, victim_priority);
		range.start = queued.time.end;
	}
}

void cpu_blame_late_timer(const struct schedule *schedule, const struct task_log *task,
			  uint32_t cpu, struct interval range, const struct blame_sink *sink)
{
	const struct charge charge = { schedule, task, sink, cpu };

	share_out(&charge, range, blame_on_cpu(&charge, CAUSE_CPU_ABSENT, range, STOOD_STILL),
		  false);
}
