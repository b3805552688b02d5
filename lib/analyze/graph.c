/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/graph.h"

/* The kernel's return stack holds fewer. */
#define DEEPEST 255

void graph_init(struct graph *graph, const struct trace_set *set)
{
	const struct event_type *entry = trace_set_find_type(set, "ftrace:funcgraph_entry");
	const struct event_type *exit = trace_set_find_type(set, "ftrace:funcgraph_exit");

	*graph = (struct graph){ 0 };
	if (!entry || !exit)
		return;

	*graph = (struct graph){
		.entry = entry,
		.exit = exit,
		.entry_function = event_type_field(entry, "func"),
		.entry_depth = event_type_field(entry, "depth"),
		.exit_function = event_type_field(exit, "func"),
		.exit_depth = event_type_field(exit, "depth"),
		.call_time = event_type_field(exit, "calltime"),
		.return_time = event_type_field(exit, "rettime"),
	};
}

bool graph_read(const struct graph *graph, const struct trace_event *event, struct graph_call *call)
{
	int32_t depth;

	if (!event_is(event, graph->entry) && !event_is(event, graph->exit))
		return false;

	*call = (struct graph_call){ .returns = event_is(event, graph->exit) };
	call->function =
		field_integer(call->returns ? graph->exit_function : graph->entry_function, event);
	depth = (int32_t)field_integer(call->returns ? graph->exit_depth : graph->entry_depth,
				       event);
	call->depth = (uint32_t)MIN(MAX(depth, 0), DEEPEST);
	if (call->returns)
		call->duration = field_integer(graph->return_time, event) -
				 field_integer(graph->call_time, event);
	return true;
}
