/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/perfetto-pairs.h"

#include "analyze/graph.h"
#include "base/list.h"
#include "render/protobuf.h"

#define CALL_ENTRY "syscalls:sys_enter_"

/* The number that the exit of rt_sigreturn has. The viewer opens no slice for that call. */
#define AFTER_SIGNAL UINT64_MAX

/* The numbers of Perfetto's fields. */
enum { END_NUMBER = 1, ENTRY_DEPTH = 1, ENTRY_FUNCTION = 2, EXIT_DEPTH = 2, EXIT_FUNCTION = 3 };

static const struct {
	const char *begin;
	const char *end;
	const char *number;
	uint32_t typed_end;
} kinds[] = {
	[PAIR_HANDLER] = { "irq:irq_handler_entry", "irq:irq_handler_exit", "irq",
			   TYPED_HANDLER_EXIT },
	[PAIR_SOFTIRQ] = { "irq:softirq_entry", "irq:softirq_exit", "vec", TYPED_SOFTIRQ_EXIT },
	[PAIR_WORK] = { "workqueue:workqueue_execute_start", "workqueue:workqueue_execute_end",
			"work", TYPED_WORK_END },
	[PAIR_CALL] = { "raw_syscalls:sys_enter", "raw_syscalls:sys_exit", "id", TYPED_CALL_EXIT },
	[PAIR_FUNCTION] = { "ftrace:funcgraph_entry", "ftrace:funcgraph_exit", "func",
			    TYPED_GRAPH_EXIT },
};

/* A slice that is open; or, of functions, all that have ended at one depth within their caller. */
struct slice {
	uint64_t number;
	uint64_t start;
	uint64_t end;
	uint32_t depth;
	bool is_open;
};

/* Interrupts belong to a CPU, and so do the idle task's slices. */
struct owner_key {
	uint32_t kind;
	int32_t pid;
	uint32_t cpu; /* or NO_CPU */
};

struct owner {
	struct owner_key key;
	uint32_t cpu;	      /* of its last event */
	struct slice *slices; /* the outermost first */
	size_t count;
	size_t room;
	bool is_listed;
	struct list_link link;
};

struct pairs {
	struct packets *packets;
	struct bundles *bundles;
	const struct preview *preview;
	struct graph graph;
	struct table owners;
	struct list active; /* those that may have slices */
	uint64_t cut_at;
};

struct pairs *pairs_new(struct packets *packets, struct bundles *bundles,
			const struct preview *preview)
{
	struct pairs *pairs = malloc(sizeof(*pairs));

	if (!pairs)
		return NULL;

	*pairs = (struct pairs){ packets, bundles, preview,
				 .owners.value_size = sizeof(struct owner),
				 .cut_at = trace_set_times(packets->set)->from };
	graph_init(&pairs->graph, packets->set);
	return pairs;
}

void pairs_free(struct pairs *pairs)
{
	if (!pairs)
		return;

	for (struct owner *owner = table_first(&pairs->owners); owner; owner = table_next(owner))
		free(owner->slices);
	table_clear(&pairs->owners);
	free(pairs);
}

/* A thread has one track, on which slices must nest. Its calls and its functions do not. */
static bool is_crowded_out(const struct pairs *pairs, const struct event_type *type,
			   enum pair_kind kind)
{
	const struct preview *preview = pairs->preview;
	const struct event_type *any_call =
		trace_set_find_type(preview->set, kinds[PAIR_CALL].begin);

	if ((kind == PAIR_CALL || kind == PAIR_WORK) && pairs->graph.exit &&
	    preview->has_type[pairs->graph.exit->id])
		return true;
	return kind == PAIR_CALL && any_call && type != any_call && preview->has_type[any_call->id];
}

struct pair_role pairs_find_role(const struct pairs *pairs, const struct event_type *type)
{
	struct pair_role role = { .kind = PAIR_NONE };
	struct formatted end = { "" };

	for (enum pair_kind kind = PAIR_HANDLER; type && kind < ARRAY_SIZE(kinds); kind++) {
		bool begins = strcmp(type->full_name, kinds[kind].begin) == 0;

		if (begins || strcmp(type->full_name, kinds[kind].end) == 0) {
			role = (struct pair_role){
				kind, begins, .number = event_type_field(type, kinds[kind].number)
			};
			end = text_printf("%s", kinds[kind].end);
		}
	}

	if (type && strcmp(type->system, "syscalls") == 0 &&
	    type->field_count > type->common_count) {
		role = (struct pair_role){ PAIR_CALL, text_starts_with(type->full_name, CALL_ENTRY),
					   .number = &type->fields[type->common_count] };
		end = text_printf("syscalls:sys_exit_%s",
				  type->full_name + (role.begins ? strlen(CALL_ENTRY) : 0));
	}
	if (type && strcmp(type->full_name, "sched:sched_process_exit") == 0)
		role = (struct pair_role){ PAIR_CALL, .ends_task = true };

	role.lacks_end = role.begins && (!preview_finds_end(pairs->preview, type, end.text) ||
					 is_crowded_out(pairs, type, role.kind));
	return role;
}

static struct owner *find_owner(struct pairs *pairs, enum pair_kind kind,
				const struct trace_event *event)
{
	int32_t pid = kind >= PAIR_WORK ? event->pid : 0;
	const struct owner_key key = { kind, pid, pid ? NO_CPU : event->cpu };
	struct owner *owner = table_add(&pairs->owners, &key, sizeof(key));

	pairs->packets->out->failed |= !owner;
	if (owner && !owner->is_listed) {
		owner->key = key;
		owner->is_listed = true;
		list_append(&pairs->active, &owner->link, owner);
	}
	if (owner)
		owner->cpu = event->cpu;
	return owner;
}

static void push(struct pairs *pairs, struct owner *owner, struct slice slice)
{
	if (owner->count < owner->room)
		owner->slices[owner->count++] = slice;
	else if (ARRAY_APPEND(owner->slices, owner->room, slice))
		owner->count++;
	else
		pairs->packets->out->failed = true;
}

static void make_up_end(struct pairs *pairs, const struct owner *owner, const struct slice *slice,
			uint64_t time)
{
	bool is_function = owner->key.kind == PAIR_FUNCTION;
	uint64_t number =
		is_function ? packets_symbol(pairs->packets, slice->number) : slice->number;
	struct open_event event =
		bundles_begin_event(pairs->bundles, owner->cpu, MAX(time, slice->start),
				    owner->key.pid, kinds[owner->key.kind].typed_end);

	if (is_function)
		protobuf_number(event.out, EXIT_DEPTH, slice->depth);
	protobuf_number(event.out, is_function ? EXIT_FUNCTION : END_NUMBER, number);
	bundles_end_event(pairs->bundles, event);
}

/* Removes the slices from @depth inwards, and returns the earliest of their starts and @time. */
static uint64_t pop_to(struct pairs *pairs, struct owner *owner, uint32_t depth, uint64_t time)
{
	uint64_t start = time;

	for (; owner->count && owner->slices[owner->count - 1].depth >= depth; owner->count--) {
		const struct slice *slice = &owner->slices[owner->count - 1];

		if (slice->is_open)
			make_up_end(pairs, owner, slice, time);
		start = MIN(start, slice->start);
	}
	return start;
}

/* With --graph-threshold, or after a hole, there is only the return. It has the call's length. */
static void take_return(struct pairs *pairs, struct owner *owner, const struct trace_event *event,
			const struct graph_call *call)
{
	uint64_t callees = pop_to(pairs, owner, call->depth + 1, event->time);
	uint64_t earliest = pairs->cut_at, start, symbol;
	struct slice *last = owner->count ? &owner->slices[owner->count - 1] : NULL;
	struct slice ended = { call->function, .end = event->time, .depth = call->depth };
	struct open_event entry;

	if (last && last->is_open && last->depth == call->depth && last->number == call->function) {
		last->is_open = false;
		last->end = event->time;
		return;
	}

	/* Entries must come in the order of their depth, which they would not at equal times. */
	if (last)
		earliest = MAX(earliest, last->is_open ? last->start : last->end);
	start = MAX(subtract_or_zero(event->time, call->duration), earliest + 1 + call->depth);
	start = MIN(start, subtract_or_zero(callees, 1));
	ended.start = pop_to(pairs, owner, call->depth, start);
	push(pairs, owner, ended);

	symbol = packets_symbol(pairs->packets, call->function);
	entry = bundles_begin_event(pairs->bundles, event->cpu, start, event->pid,
				    TYPED_GRAPH_ENTRY);
	protobuf_number(entry.out, ENTRY_DEPTH, call->depth);
	protobuf_number(entry.out, ENTRY_FUNCTION, symbol);
	bundles_end_event(pairs->bundles, entry);
}

void pairs_take_event(struct pairs *pairs, const struct pair_role *role,
		      const struct trace_event *event)
{
	struct owner *owner =
		role->kind && !role->lacks_end ? find_owner(pairs, role->kind, event) : NULL;
	struct graph_call call = { .returns = !role->begins };

	if (!owner)
		return;

	if (role->ends_task) {
		pop_to(pairs, owner, 0, event->time);
		return;
	}

	if (role->kind != PAIR_FUNCTION)
		call.function = field_integer(role->number, event);
	else if (!graph_read(&pairs->graph, event, &call))
		return;

	if (role->begins) {
		uint64_t start = pop_to(pairs, owner, call.depth, event->time);

		push(pairs, owner,
		     (struct slice){ call.function, start, .depth = call.depth, .is_open = true });
	} else if (role->kind == PAIR_FUNCTION) {
		take_return(pairs, owner, event, &call);
	} else if (owner->count &&
		   (owner->slices[0].number == call.function || call.function == AFTER_SIGNAL)) {
		owner->count = 0;
	}
}

void pairs_cut_short(struct pairs *pairs, uint64_t time)
{
	struct owner *owner;

	pairs->cut_at = MAX(pairs->cut_at, time);
	while ((owner = list_pop(&pairs->active))) {
		pop_to(pairs, owner, 0, time);
		owner->is_listed = false;
	}
}
