/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/schedule-private.h"

void schedule_free(struct schedule *schedule)
{
	if (!schedule)
		return;

	for (struct task_state *task = table_first(&schedule->tasks); task;
	     task = table_next(task)) {
		intervals_clear(&task->log.spans);
		intervals_clear(&task->log.sites);
		intervals_clear(&task->log.migrations);
		intervals_clear(&task->log.reclaims);
	}
	for (uint32_t cpu = 0; cpu < schedule->cpu_count; cpu++)
		intervals_clear(&schedule->cpus[cpu].turns);
	table_clear(&schedule->tasks);
	free(schedule->wakes);
	intervals_clear(&schedule->blind_times);
	interrupts_free(schedule->interrupts);
	disks_clear(&schedule->disks);
	holds_clear(&schedule->holds);
	stacks_clear(&schedule->stacks);
	table_clear(&schedule->user_stacks);
	free(schedule->cpus);
	free(schedule);
}

const struct trace_set *schedule_set(const struct schedule *schedule)
{
	return schedule->set;
}

struct interval schedule_time(const struct schedule *schedule)
{
	const struct set_times *times = trace_set_times(schedule->set);

	return (struct interval){ times->first, MAX(times->first, times->last) };
}

const struct task_log *schedule_task(const struct schedule *schedule, int32_t pid)
{
	const struct task_log *task = table_find(&schedule->tasks, &pid, sizeof(pid));

	return task && task->spans.count ? task : NULL;
}

const struct task_log *schedule_next_task(const struct schedule *schedule,
					  const struct task_log *task)
{
	do
		task = task ? table_next(task) : table_first(&schedule->tasks);
	while (task && !task->spans.count);
	return task;
}

/* A file without a history has only names from its end, which the switches know better. */
const char *schedule_task_name(const struct schedule *schedule, int32_t pid, uint64_t time)
{
	const struct task_table *tasks = trace_set_tasks(schedule->set);
	const struct task *known = task_table_find(tasks, pid, time);
	const struct task_log *task = schedule_task(schedule, pid);

	if (task && !(known && known->has_history && *known->name))
		return task->name;
	return task_table_name(tasks, pid, time);
}

const struct wake *schedule_wake(const struct schedule *schedule, const struct task_span *span)
{
	return &schedule->wakes[span->wake];
}

const struct intervals *schedule_turns(const struct schedule *schedule, uint32_t cpu)
{
	return &schedule->cpus[cpu].turns;
}

const struct intervals *schedule_blind_times(const struct schedule *schedule)
{
	return &schedule->blind_times;
}

const struct interrupts *schedule_interrupts(const struct schedule *schedule)
{
	return schedule->interrupts;
}

const struct disks *schedule_disks(const struct schedule *schedule)
{
	return &schedule->disks;
}

const struct holds *schedule_holds(const struct schedule *schedule)
{
	return &schedule->holds;
}

int32_t schedule_trigger_pid(const struct schedule *schedule)
{
	return schedule->trigger_pid;
}

bool schedule_has_clue(const struct schedule *schedule, enum clue_kind kind)
{
	return clues_have(&schedule->clues, kind);
}

bool schedule_has_wakeups(const struct schedule *schedule)
{
	return schedule->ever.has_wakeups;
}

bool schedule_has_requests(const struct schedule *schedule)
{
	return schedule->ever.has_requests;
}

enum advice schedule_find_blindness(const struct schedule *schedule, struct interval time)
{
	if (!schedule->ever.has_switches)
		return ADVICE_SWITCHES;
	if (intervals_first_in(&schedule->blind_times, time))
		return ADVICE_HOLE;
	return schedule->is_limited ? ADVICE_SCOPE : ADVICE_NONE;
}

enum advice schedule_advise(const struct schedule *schedule, struct interval gap)
{
	enum advice advice = schedule_find_blindness(schedule, gap);

	if (advice)
		return advice;
	if (gap.end >= schedule_time(schedule).end)
		return ADVICE_LATER;
	return gap.start <= MAX(schedule->first_seen, schedule_time(schedule).start) ?
		       ADVICE_EARLIER :
		       ADVICE_NONE;
}
