/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a sleep was for, by the sleeper's own state, its stack and its past. */
#ifndef FLYREC_ANALYZE_SLEEPS_H
#define FLYREC_ANALYZE_SLEEPS_H

#include "analyze/blame.h"

/* CAUSE_UNKNOWN if only the waker can tell. */
enum cause sleep_cause(const struct schedule *schedule, const struct task_log *task,
		       const struct task_span *span);
/* The same with its evidence, for @range of the sleep. */
struct blame sleep_blame(const struct schedule *schedule, const struct task_log *task,
			 const struct task_span *span, struct interval range);

/* Whether the cause holds whoever woke the task. A timer ends a throttling too, for one. */
bool sleep_cause_is_final(enum cause cause);

/* These two are for a sleep whose end the trace does not have. */
bool sleep_is_likely_timed(const struct schedule *schedule, const struct task_log *task,
			   const struct task_span *span);
/* Returns NULL if no task stands out. */
const struct task_log *sleep_guess_waker(const struct schedule *schedule,
					 const struct task_log *task, const struct task_span *span);

#endif
