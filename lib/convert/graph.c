/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "convert/graph.h"

#include "convert/fields.h"

/* The kernel's return stack holds fewer. */
#define DEEPEST 255

void graph_init(struct graph *graph, struct decoder *decoder)
{
	struct tep_event *entry = decoder_type_named(decoder, "ftrace:funcgraph_entry");
	struct tep_event *exit = decoder_type_named(decoder, "ftrace:funcgraph_exit");

	*graph = (struct graph){ 0 };
	if (!entry || !exit)
		return;

	*graph = (struct graph){
		.entry = entry,
		.exit = exit,
		.entry_function = tep_find_field(entry, "func"),
		.entry_depth = tep_find_field(entry, "depth"),
		.exit_function = tep_find_field(exit, "func"),
		.exit_depth = tep_find_field(exit, "depth"),
		.call_time = tep_find_field(exit, "calltime"),
		.return_time = tep_find_field(exit, "rettime"),
	};
}

bool graph_read(const struct graph *graph, const struct trace_event *event, struct graph_call *call)
{
	int32_t depth;

	if (!graph->entry ||
	    ((int)event->id != graph->entry->id && (int)event->id != graph->exit->id))
		return false;

	*call = (struct graph_call){ .returns = (int)event->id == graph->exit->id };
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
