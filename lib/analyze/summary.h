/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What `flyrec info` says of the selected events of a trace set. */
#ifndef FLYREC_ANALYZE_SUMMARY_H
#define FLYREC_ANALYZE_SUMMARY_H

#include "analyze/timeline.h"
#include "analyze/trigger-event.h"
#include "base/table.h"
#include "query/selection.h"

#define SUMMARY_SLICES 60
#define SUMMARY_WAITS 5
#define SUMMARY_TASKS 10

struct stream_summary {
	uint64_t bytes;
	uint64_t events;
	uint64_t lost;
	bool lost_exact;
	bool wrapped; /* its events from before its first one are missing */

	/* The time in equal slices: the events in each, and a bit for each that follows a loss. */
	uint64_t slices[SUMMARY_SLICES];
	uint64_t lossy_slices;
	unsigned int overwritten_slices; /* before a wrapped stream begins */
};

/* A pid is counted anew under each name that it has. */
struct task_total {
	int32_t pid;
	char name[2 * SPAN_NAME_SIZE];
	uint64_t amount;
};

struct summary {
	const struct trace_set *set;
	uint64_t events;
	uint64_t first_time; /* of an event */
	uint64_t last_time;
	uint64_t complete_from; /* between these two, every CPU's events are there but for the holes
				 */
	uint64_t complete_until;
	struct stream_summary *streams;
	struct coverage holes;
	struct hidden_limits hidden_limits;
	bool met_damage;

	struct counts events_by_id;
	struct counts events_by_pid;
	/* The largest first, up to the first with no amount. */
	struct task_total busiest_tasks[SUMMARY_TASKS];
	struct task_total cpu_times[SUMMARY_TASKS];

	struct span longest[SPAN_STATES][SUMMARY_WAITS]; /* the longest first */
	size_t longest_count[SPAN_STATES];
	struct trigger_search *trigger;
};

/*
 * The waits come from all events, and @selection only chooses their tasks and CPUs. @set should
 * have a lead-in. The caller clears @summary in any case.
 */
int summary_make(struct summary *summary, const struct trace_set *set,
		 const struct selection *selection, const struct meter *meter, struct error *error);
void summary_clear(struct summary *summary);

#endif
