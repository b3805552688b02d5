/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which CPU a runnable task waited for, and whether it was its CPU quota that kept it off. */
#ifndef FLYREC_ANALYZE_RUN_QUEUE_H
#define FLYREC_ANALYZE_RUN_QUEUE_H

#include "analyze/schedule.h"

/* A time in one CPU's queue. */
struct queued {
	struct interval time;
	uint32_t cpu; /* or NO_CPU */
};

/* From @time on, to the task's next migration or the end of @span. */
struct queued run_queue_find(const struct task_log *task, const struct task_span *span,
			     uint64_t time);

enum throttling {
	NOT_THROTTLED,
	MAYBE_THROTTLED, /* the trace lacks the timers that would tell */
	LIKELY_THROTTLED,
	THROTTLED,
};

/* Of a runnable span: whether it was throttled from its start to *@until. */
enum throttling run_queue_find_throttling(const struct schedule *schedule,
					  const struct task_log *task, const struct task_span *span,
					  uint64_t *until);

/* Whether real-time tasks were given more time just before @span ended. */
bool run_queue_ends_real_time_throttling(const struct schedule *schedule,
					 const struct task_span *span);

#endif
