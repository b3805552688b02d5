/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/perfetto-event.h"

#include <inttypes.h>
#include <sys/sysmacros.h>

#include "format/disk-names.h"
#include "render/protobuf.h"
#include "render/user-frames.h"

#define MOST_FIELDS 8
#define MOST_ARGUMENTS 6

/* The numbers of Perfetto's fields. */
enum { GENERIC_NAME = 1 };

/* A generic event and a note list their fields alike, but with other numbers. */
struct field_numbers {
	uint32_t field, name, text, with_sign, without_sign;
};

static const struct field_numbers of_generic = { 2, 1, 3, 4, 5 },
				  of_note = { NOTE_DETAIL, 10, 6, 4, 3 };

#define WAKEUP_FIELDS { "$comm", "pid", "prio", "success", "target_cpu" }
#define REQUEST_FIELDS { "dev", "sector", "nr_sector", "bytes", "$rwbs", "$comm", "$cmd" }
#define BLOCK_IO_FIELDS \
	{ "dev", "sector", "nr_sector", "bytes", "ioprio", "$rwbs", "$comm", "$cmd" }

/*
 * A typed event's number, and the kernel's fields in the order of theirs. A '$' marks text. A
 * switch or a waking that perfetto-sched.c has not taken would mislead the viewer, and so is
 * generic.
 */
static const struct typed_event {
	const char *name;
	uint32_t number;
	const char *fields[MOST_FIELDS];
} typed_events[] = {
	{ "block:block_io_done", 547, BLOCK_IO_FIELDS },
	{ "block:block_io_start", 546, BLOCK_IO_FIELDS },
	{ "block:block_rq_complete",
	  125,
	  { "dev", "sector", "nr_sector", "errors", "$rwbs", "$cmd", "error" } },
	{ "block:block_rq_insert", 126, REQUEST_FIELDS },
	{ "block:block_rq_issue", 45, REQUEST_FIELDS },
	{ "ftrace:funcgraph_entry", TYPED_GRAPH_ENTRY, { "depth", "func" } },
	{ "ftrace:funcgraph_exit",
	  TYPED_GRAPH_EXIT,
	  { "calltime", "depth", "func", "overrun", "rettime" } },
	{ "ftrace:print", 3, { NULL, "$buf" } },
	{ "irq:irq_handler_entry", 36, { "irq", "$name" } },
	{ "irq:irq_handler_exit", TYPED_HANDLER_EXIT, { "irq", "ret" } },
	{ "irq:softirq_entry", 24, { "vec" } },
	{ "irq:softirq_exit", TYPED_SOFTIRQ_EXIT, { "vec" } },
	{ "irq:softirq_raise", 26, { "vec" } },
	{ "power:cpu_frequency", 11, { "state", "cpu_id" } },
	{ "power:cpu_frequency_limits", 12, { "min_freq", "max_freq", "cpu_id" } },
	{ "power:cpu_idle", 13, { "state", "cpu_id" } },
	{ "raw_syscalls:sys_enter", 329, { "id", "args" } },
	{ "raw_syscalls:sys_exit", TYPED_CALL_EXIT, { "id", "ret" } },
	{ "sched:sched_migrate_task", 491, { "$comm", "pid", "prio", "orig_cpu", "dest_cpu" } },
	{ "sched:sched_process_exec", 237, { "$filename", "pid", "old_pid" } },
	{ "sched:sched_process_exit", 238, { "$comm", "pid", NULL, "prio" } },
	{ "sched:sched_process_fork",
	  239,
	  { "$parent_comm", "parent_pid", "$child_comm", "child_pid" } },
	{ "sched:sched_process_free", 240, { "$comm", "pid", "prio" } },
	{ "sched:sched_wakeup", 17, WAKEUP_FIELDS },
	{ "sched:sched_wakeup_new", 114, WAKEUP_FIELDS },
	{ "task:task_newtask", 235, { "pid", "$comm", "clone_flags", "oom_score_adj" } },
	{ "task:task_rename", 236, { "pid", "$oldcomm", "$newcomm", "oom_score_adj" } },
	{ "workqueue:workqueue_activate_work", 56, { "work", "function" } },
	{ "workqueue:workqueue_execute_end", TYPED_WORK_END, { "work", "function" } },
	{ "workqueue:workqueue_execute_start", 58, { "work", "function" } },
	{ "workqueue:workqueue_queue_work",
	  59,
	  { "work", "function", NULL, "req_cpu", "cpu", "$workqueue" } },
};

enum conversion { AS_NUMBER, AS_TEXT, AS_SYMBOL, AS_DEVICE, AS_ARGUMENTS };

/* One of the kernel's fields, and how it becomes one of a typed event's. */
struct route {
	const struct event_field *from; /* or NULL */
	enum conversion conversion;
};

struct translation {
	struct packets *packets;
	struct printer *printer;
	const struct event_type *type;
	const struct typed_event *typed; /* or NULL */
	struct route routes[MOST_FIELDS];
};

static bool is_named_call(const struct event_type *type)
{
	return strcmp(type->system, "syscalls") == 0;
}

static const struct typed_event *find_typed(const struct event_type *type)
{
	const char *name = type->full_name;

	if (is_named_call(type))
		name = text_starts_with(type->name, "sys_enter") ? "raw_syscalls:sys_enter" :
								   "raw_syscalls:sys_exit";

	for (size_t i = 0; i < ARRAY_SIZE(typed_events); i++)
		if (strcmp(typed_events[i].name, name) == 0)
			return &typed_events[i];
	return NULL;
}

/* A named call has its number first, and then a field for each argument. */
static const struct event_field *find_origin(const struct event_type *type, const char *name)
{
	size_t own = type->common_count + (strcmp(name, "args") == 0);

	if (is_named_call(type) && strcmp(name, "ret") != 0)
		return own < type->field_count ? &type->fields[own] : NULL;
	/* Linux 6.14 dropped it from task_rename, for a while. */
	if (strcmp(name, "pid") == 0 && !event_type_field(type, name))
		return event_type_field(type, "common_pid");
	return event_type_field(type, name);
}

static struct route find_route(const struct event_type *type, const char *name)
{
	const struct event_field *from = find_origin(type, name + (*name == '$'));

	/* Older kernels have a workqueue's address where later ones have its name. */
	if (*name == '$')
		return (struct route){ from && from->kind == FIELD_STRING ? from : NULL, AS_TEXT };
	if (strcmp(name, "args") == 0)
		return (struct route){ from, AS_ARGUMENTS };
	if (strcmp(name, "dev") == 0)
		return (struct route){ from, AS_DEVICE };
	return (struct route){ from, from && from->kind == FIELD_CODE ? AS_SYMBOL : AS_NUMBER };
}

struct translation *translation_new(struct packets *packets, struct printer *printer,
				    const struct event_type *type, bool may_be_typed)
{
	const struct typed_event *typed = type && may_be_typed ? find_typed(type) : NULL;
	struct translation *translation = malloc(sizeof(*translation));

	if (!translation)
		return NULL;

	*translation = (struct translation){ packets, printer, type, .typed = typed };
	for (size_t i = 0; typed && i < MOST_FIELDS; i++)
		if (typed->fields[i])
			translation->routes[i] = find_route(type, typed->fields[i]);
	return translation;
}

static void pack_arguments(const struct translation *translation, const struct event_field *first,
			   uint32_t number, const struct trace_event *event, struct buffer *out)
{
	const struct event_type *type = translation->type;
	size_t count = MIN(type->field_count - (size_t)(first - type->fields), MOST_ARGUMENTS);

	if (first->kind == FIELD_ARRAY) {
		struct field_array array = field_array(first, event);

		for (size_t i = 0; i < MIN(array.count, MOST_ARGUMENTS); i++)
			protobuf_number(out, number, field_element(&array, i));
		return;
	}

	for (size_t i = 0;
	     i < count && first[i].kind != FIELD_ARRAY && first[i].kind != FIELD_STRING; i++)
		protobuf_number(out, number, field_integer(&first[i], event));
}

static void pack_typed_field(const struct translation *translation, const struct route *route,
			     uint32_t number, const struct trace_event *event, struct buffer *out)
{
	uint64_t value = field_integer(route->from, event);

	switch (route->conversion) {
	case AS_TEXT:
		protobuf_bytes(out, number, field_string(route->from, event));
		break;
	case AS_SYMBOL:
		protobuf_number(out, number, packets_symbol(translation->packets, value));
		break;
	case AS_DEVICE:
		/* Perfetto wants it as stat(2) gives it. */
		protobuf_number(out, number,
				makedev((uint32_t)value >> KERNEL_MINOR_BITS,
					(uint32_t)value % (1U << KERNEL_MINOR_BITS)));
		break;
	case AS_ARGUMENTS:
		pack_arguments(translation, route->from, number, event, out);
		break;
	default:
		protobuf_number(out, number, value);
		break;
	}
}

/* A generic field has one value, so an array becomes text. */
static void pack_array(const struct trace_set *set, const struct event_field *field,
		       const struct trace_event *event, uint32_t number, struct buffer *out)
{
	struct field_array array = field_array(field, event);
	size_t text = protobuf_begin(out, number);

	for (size_t i = 0; i < array.count; i++) {
		uint64_t value = field_element(&array, i);
		struct line name = field->kind == FIELD_STACK ? trace_set_symbol(set, value) :
								(struct line){ 0 };

		buffer_add_text(out, i ? " " : "");
		if (name.start)
			buffer_add(out, name.start, (size_t)name.length);
		else
			buffer_printf(out, "0x%" PRIx64, value);
	}
	protobuf_end(out, text);
}

static void pack_user_stack(const struct named_stack *stack, uint32_t number, struct buffer *out)
{
	size_t text = protobuf_begin(out, number);

	for (size_t i = 0; i < stack->count; i++) {
		buffer_add_text(out, i ? " < " : "");
		user_frame_describe(stack->frames[i], out);
	}
	protobuf_end(out, text);
}

static void pack_generic_value(const struct translation *translation,
			       const struct event_field *field, const struct trace_event *event,
			       const struct field_numbers *numbers, struct buffer *out)
{
	const struct trace_set *set = translation->packets->set;
	uint64_t value = field_integer(field, event);
	struct line text = { 0 };
	struct named_stack stack;

	if (field->kind == FIELD_STRING)
		text = field_string(field, event);
	else if (field->kind == FIELD_CODE)
		text = trace_set_symbol(set, value);
	else if (field->kind == FIELD_CONSTANT)
		text = trace_set_constant(set, value);
	else if (field->kind == FIELD_ARRAY && needs_printer(translation->type))
		text = printer_print(translation->printer, event, false);

	if (text.start)
		protobuf_bytes(out, numbers->text, text);
	else if (field->kind == FIELD_ARRAY &&
		 user_frames_of_event(translation->packets->symbolizer, set, event, &stack))
		pack_user_stack(&stack, numbers->text, out);
	else if (field->kind == FIELD_ARRAY || field->kind == FIELD_STACK)
		pack_array(set, field, event, numbers->text, out);
	else
		protobuf_number(out,
				field->kind == FIELD_NUMBER && field->is_signed ?
					numbers->with_sign :
					numbers->without_sign,
				value);
}

static void pack_fields(const struct translation *translation, const struct trace_event *event,
			const struct field_numbers *numbers, struct buffer *out)
{
	const struct event_type *type = translation->type;

	for (size_t i = type ? type->common_count : 0; type && i < type->field_count; i++) {
		size_t field = protobuf_begin(out, numbers->field);

		protobuf_bytes(out, numbers->name, line_of(type->fields[i].name));
		pack_generic_value(translation, &type->fields[i], event, numbers, out);
		protobuf_end(out, field);
	}
}

void translation_pack(const struct translation *translation, const struct trace_event *event,
		      struct bundles *bundles)
{
	const struct typed_event *typed = translation->typed;
	struct open_event open = bundles_begin_event(bundles, event->cpu, event->time, event->pid,
						     typed ? typed->number : TYPED_GENERIC);

	if (!typed) {
		protobuf_bytes(open.out, GENERIC_NAME,
			       line_of(translation->type ? translation->type->name : "unknown"));
		pack_fields(translation, event, &of_generic, open.out);
	}
	for (uint32_t i = 0; typed && i < MOST_FIELDS; i++)
		if (translation->routes[i].from)
			pack_typed_field(translation, &translation->routes[i], i + 1, event,
					 open.out);
	bundles_end_event(bundles, open);
}

bool translation_drops_text(const struct translation *translation)
{
	const struct event_type *type = translation->type;

	for (size_t i = 0; type && is_named_call(type) && i < type->field_count; i++)
		if (type->fields[i].is_dynamic)
			return true;
	return false;
}

void translation_add_instant(const struct translation *translation, const struct trace_event *event)
{
	struct packets *packets = translation->packets;
	uint64_t track = packets_track_of_thread(packets, event->pid, event->time);
	struct packet note = packets_begin_note(packets, event->time, track, NOTE_INSTANT,
						translation->type->name);

	pack_fields(translation, event, &of_note, packets->out);
	packets_end(packets, note);
}
