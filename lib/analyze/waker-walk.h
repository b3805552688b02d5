/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Accounts for a task's time. A sleep that another task ended is replaced by what that task did
 * meanwhile, and so on, until a device, a timer, a limit or a gap in the trace ends the chain.
 */
#ifndef FLYREC_ANALYZE_WAKER_WALK_H
#define FLYREC_ANALYZE_WAKER_WALK_H

#include "analyze/blame.h"

/* One task of a chain. */
struct chain_link {
	const struct task_log *task;
	const struct chain_link *waiter; /* NULL for the victim */
	size_t depth;
};

/* @end is the link of @blame's task, and is valid during the call. */
typedef void waker_walk_fn(void *context, const struct blame *blame, const struct chain_link *end);

/* Gives all of @range, each moment once. Returns -1 without memory. */
int waker_walk(const struct schedule *schedule, const struct task_log *victim,
	       struct interval range, waker_walk_fn *take, void *context);

#endif
