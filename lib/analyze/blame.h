/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Some of a stall's time, charged to one cause. */
#ifndef FLYREC_ANALYZE_BLAME_H
#define FLYREC_ANALYZE_BLAME_H

#include "analyze/schedule.h"

struct blame {
	enum cause cause;
	uint64_t duration;
	uint64_t time;	  /* within it, to name the tasks by */
	int32_t pid;	  /* at the chain's end */
	int32_t culprit;  /* or 0 */
	bool is_inferred; /* no event says so, but the events fit nothing else as well */
	enum advice advice;

	/* The evidence. Any of it may be missing. */
	uint32_t cpu;
	const char *label; /* a handler, a signal, a cgroup, or what is not known */
	const struct stack *stack;
	struct disk_load load;

	struct interval among; /* that it is spread over, between others; or empty */
};

struct blame_sink {
	void (*take)(void *context, const struct blame *blame);
	void *context;
};

static inline struct blame blame_of(enum cause cause, const struct task_log *task,
				    struct interval time)
{
	return (struct blame){ cause,
			       interval_length(time),
			       time.start,
			       task->pid,
			       cause_rows[cause].blames_itself ? task->pid : 0,
			       .cpu = NO_CPU };
}

static inline struct blame blame_unknown(const struct task_log *task, struct interval time,
					 const char *label, enum advice advice)
{
	struct blame blame = blame_of(CAUSE_UNKNOWN, task, time);

	blame.label = label;
	blame.advice = advice;
	return blame;
}

static inline void blame_give(const struct blame_sink *sink, struct blame blame)
{
	if (blame.duration)
		sink->take(sink->context, &blame);
}

#endif
