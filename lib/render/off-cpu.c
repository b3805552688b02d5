/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/off-cpu.h"

#include "analyze/sleep-sites.h"
#include "render/folded-lines.h"

static const char *state_of(const struct task_span *span)
{
	if (span_is_runnable(span))
		return "[runnable]";
	if (span->is_stopped)
		return "[stopped]";
	return span->state == SPAN_BLOCKED ? "[blocked]" : "[asleep]";
}

/* A task that was woken still stands where it went to sleep. */
static int add_span(struct folded_lines *lines, const struct schedule *schedule,
		    const struct task_log *task, const struct task_span *span, struct error *error)
{
	uint64_t weight = interval_overlap(span->time, schedule_time(schedule));
	const struct task_span *before = span_before(task, span);
	const struct task_span *left =
		span->state == SPAN_WOKEN && before && span_is_sleep(before) ? before : span;
	const struct sleep_site *site = task_find_site(task, left);

	if (!weight)
		return 0;

	folded_begin_line(lines, schedule_task_name(schedule, task->pid, span->time.start));
	if (site)
		folded_add_user_stack(lines, site->stack, site->time.start);
	for (uint32_t i = left->stack ? left->stack->depth : 0; i--;)
		folded_add_function(lines, left->stack->frames[i]);
	folded_add_frame(lines, line_of(state_of(span)));
	return folded_end_line(lines, weight, error);
}

int off_cpu_write(const struct render_job *job, const struct schedule *schedule,
		  const struct selection *selection, struct error *error)
{
	CLEANUP(folded_lines_clear) struct folded_lines lines = { job, .set = schedule_set(schedule) };
	const struct event_choice choice = selection_options(selection).choice;
	const struct counts *pids = selection_pids(selection);
	enum advice blindness = schedule_find_blindness(schedule, schedule_time(schedule));
	const struct task_log *task = NULL;
	const struct task_span *span;

	if (blindness == ADVICE_SWITCHES)
		return error_set(error,
				 "the trace has no sched_switch to time the tasks by; record "
				 "with --preset stalls --user-stacks");
	if (blindness == ADVICE_HOLE)
		sources_warn(job->sources, "the trace has holes, so the weights are too low");

	while ((task = schedule_next_task(schedule, task))) {
		if (pids && !counts_get(pids, (uint32_t)task->pid))
			continue;
		INTERVALS_EACH (span, &task->spans, schedule_time(schedule))
			if (span->state != SPAN_RUNNING && !span->precedes_birth &&
			    (!choice.cpus ||
			     (span->cpu != NO_CPU && choice_has_cpu(&choice, span->cpu))) &&
			    add_span(&lines, schedule, task, span, error) < 0)
				return -1;
	}
	return folded_lines_finish(&lines, error);
}
