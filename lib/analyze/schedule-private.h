/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What schedule-read.c fills in, and schedule.c looks up. */
#ifndef FLYREC_ANALYZE_SCHEDULE_PRIVATE_H
#define FLYREC_ANALYZE_SCHEDULE_PRIVATE_H

#include "analyze/schedule.h"

struct task_state {
	struct task_log log;

	/* What its next span will need. */
	struct wake wake;
	uint32_t kept_wake; /* the last that a span has used */
	uint64_t woken_at;
	bool is_new;
	uint64_t timer_started_at;
	uint64_t woke_other_at;
	int32_t last_woken;

	uint64_t reclaims_since;
	uint32_t reclaim_depth;
};

struct cpu_log {
	struct intervals turns;
	struct turn current;
	bool has_switched; /* since the last hole */
	bool has_events;   /* likewise */
};

struct schedule {
	const struct trace_set *set;
	struct table tasks; /* struct task_state, by pid */
	struct wake *wakes; /* the first is WAKE_UNSEEN */
	uint32_t wake_count;
	uint32_t cpu_count;
	struct cpu_log *cpus;
	struct interrupts *interrupts;
	struct disks disks;
	struct holds holds;
	struct stacks stacks;
	struct table user_stacks;
	int32_t trigger_pid;
	struct sight ever; /* each flag is set if it was at some time */
	bool is_limited;
	uint64_t first_seen;
	struct intervals blind_times;
	struct clues clues;
};

#endif
