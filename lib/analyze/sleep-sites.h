/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Where in its program a task went to sleep. A user stack comes from another buffer than the
 * switch does, a little before or after it, so the two are matched by time.
 */
#ifndef FLYREC_ANALYZE_SLEEP_SITES_H
#define FLYREC_ANALYZE_SLEEP_SITES_H

#include "analyze/schedule.h"

struct sleep_site {
	struct interval time; /* without a length */
	const struct user_stack *stack;
};

/* Keeps each different stack once in @stacks, which begins zeroed. Returns false without memory. */
bool task_add_site(struct task_log *task, struct table *stacks, const struct user_stack *stack,
		   uint64_t time);

/* Returns NULL unless @span is a sleep that has one. */
const struct sleep_site *task_find_site(const struct task_log *task, const struct task_span *span);

/* The same for the sleep that the task was in at @time, or had been woken from and not yet run. */
const struct sleep_site *task_find_site_at(const struct task_log *task, uint64_t time);

#endif
