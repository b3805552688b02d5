/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/sleep-sites.h"

/* Without the span before, the stack of an earlier sleep must not pass for this one's. */
#define LONGEST_LEAD (MILLISECOND / 100)

bool task_add_site(struct task_log *task, struct table *stacks, const struct user_stack *stack,
		   uint64_t time)
{
	struct user_stack *kept;

	stacks->value_size = sizeof(*kept);
	kept = table_add(stacks, stack, sizeof(*stack));
	if (!kept)
		return false;

	*kept = *stack;
	return intervals_add(&task->sites, &(struct sleep_site){ { time, time }, kept },
			     sizeof(struct sleep_site));
}

/* Another CPU can wake a task before its stack is taken, so the wait that follows counts too. */
const struct sleep_site *task_find_site(const struct task_log *task, const struct task_span *span)
{
	const struct task_span *before = span_before(task, span), *after = span_after(task, span);
	uint64_t from =
		before ? before->time.start : subtract_or_zero(span->time.start, LONGEST_LEAD);
	const struct sleep_site *site = intervals_until(
		&task->sites,
		after && after->state == SPAN_WOKEN ? after->time.end : span->time.end);

	return span_is_sleep(span) && !span->began_unseen && site && site->time.start >= from ?
		       site :
		       NULL;
}

const struct sleep_site *task_find_site_at(const struct task_log *task, uint64_t time)
{
	const struct task_span *span = task ? intervals_until(&task->spans, time + 1) : NULL;

	if (!span || span->time.end <= time)
		return NULL;
	if (span->state == SPAN_WOKEN)
		span = span_before(task, span);
	return span ? task_find_site(task, span) : NULL;
}
