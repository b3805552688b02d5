/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a trace's stated scope means for the known events, in periods in which it does not change.
 */
#ifndef FLYREC_ANALYZE_PERIODS_H
#define FLYREC_ANALYZE_PERIODS_H

#include "analyze/known-events.h"
#include "base/table.h"

#define NO_BUFFER UINT32_MAX

struct period {
	uint64_t from;
	bool records[KNOWN_KINDS]; /* all of them, as far as the limits below allow */
	bool lacks_cpus;
	bool excludes_tasks;
	bool follows_cgroup;
	uint32_t task_limits; /* lists of tasks, and cgroups */
	uint32_t exact_lists; /* those of them that no task can join */
};

/* How many of a period's limits name a task. */
struct listing {
	uint32_t lists;
	uint32_t exact_lists;
};

struct periods {
	struct period *all; /* the first is from time 0 */
	size_t count;
	bool is_stated; /* or else there may be more limits than these */
	/* An event that two buffers hold is taken from one. Without a scope, NO_BUFFER. */
	uint32_t buffers[KNOWN_KINDS];
	struct table listings; /* by struct task_key */
};

struct task_key {
	int32_t pid;
	uint32_t period;
};

/* Returns -1 without memory. The caller clears @periods in any case. */
int periods_read(struct periods *periods, const struct trace_set *set);
void periods_clear(struct periods *periods);

/* Moves *@index on to the period of @time. Returns whether it has moved. */
bool periods_advance(const struct periods *periods, uint32_t *index, uint64_t time);

#endif
