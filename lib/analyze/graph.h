/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The events of the function_graph tracer. */
#ifndef FLYREC_ANALYZE_GRAPH_H
#define FLYREC_ANALYZE_GRAPH_H

#include "read/trace-set.h"

/* The formats. Both are NULL unless the file has both. */
struct graph {
	const struct event_type *entry;
	const struct event_type *exit;
	const struct event_field *entry_function, *entry_depth;
	const struct event_field *exit_function, *exit_depth, *call_time, *return_time;
};

struct graph_call {
	bool returns;
	uint64_t function;
	uint32_t depth;
	uint64_t duration; /* if it returns */
};

void graph_init(struct graph *graph, const struct trace_set *set);
/* Returns false for any other event. */
bool graph_read(const struct graph *graph, const struct trace_event *event,
		struct graph_call *call);

#endif
