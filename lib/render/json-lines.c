/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/json-lines.h"

#include <inttypes.h>

#include "base/jsonx.h"
#include "format/system-calls.h"
#include "render/json-values.h"
#include "render/printer.h"
#include "render/user-frames.h"

/* JSON's readers have no unsigned 64 bits, and what needs them is nearly always an address. */
static json_t *describe_integer(uint64_t value, bool is_signed)
{
	return is_signed || value <= INT64_MAX ? json_integer((json_int_t)value) :
						 json_of_address(value);
}

static json_t *describe_array(const struct trace_set *set, struct field_array array, bool of_code)
{
	json_t *list = json_array();

	for (size_t i = 0; i < array.count; i++) {
		uint64_t value = field_element(&array, i);

		list = jsonx_append(list, of_code ? json_of_symbol(set, value) :
						    describe_integer(value, array.is_signed));
	}
	return list;
}

static json_t *describe_field(const struct trace_set *set, const struct event_field *field,
			      const struct trace_event *event)
{
	uint64_t value = field_integer(field, event);
	struct line constant;

	switch (field->kind) {
	case FIELD_STRING:
		return json_of_line(field_string(field, event));
	case FIELD_ARRAY:
	case FIELD_STACK:
		return describe_array(set, field_array(field, event), field->kind == FIELD_STACK);
	case FIELD_CODE:
		return json_of_symbol(set, value);
	case FIELD_CONSTANT:
		constant = trace_set_constant(set, value);
		return constant.start ? json_of_line(constant) : json_of_address(value);
	default:
		return describe_integer(value, field->is_signed);
	}
}

static json_t *describe_fields(const struct trace_set *set, struct printer *printer,
			       const struct event_type *type, const struct trace_event *event)
{
	const char *call = system_call_of_event(type, event, trace_set_header(set)->uname);
	json_auto_t *fields = json_object();

	for (size_t i = type ? type->common_count : 0; type && i < type->field_count; i++)
		if (json_object_set_new_nocheck(fields, type->fields[i].name,
						describe_field(set, &type->fields[i], event)) < 0)
			return NULL;

	if (call && json_object_set_new(fields, "syscall", json_string(call)) < 0)
		return NULL;
	if (needs_printer(type) &&
	    json_object_set_new(fields, "message",
				json_of_line(printer_print(printer, event, false))) < 0)
		return NULL;
	return json_incref(fields);
}

static json_t *describe_event(const struct trace_set *set, struct printer *printer,
			      const struct trace_event *event)
{
	const struct event_type *type = trace_set_type(set, event->id);

	/* clang-format off */
	return json_pack("{s:i, s:o, s:o, s:o, s:o}",
			 "pid", event->pid,
			 "task", jsonx_text(trace_set_task_name(set, event)),
			 "system", jsonx_text(type ? type->system : "unknown"),
			 "event", type ? jsonx_text(type->name) : json_sprintf("%" PRIu32, event->id),
			 "fields", describe_fields(set, printer, type, event));
	/* clang-format on */
}

static json_t *describe_hole(const struct header *header, const struct hole *hole)
{
	bool is_counted = hole->events <= INT64_MAX;

	/* clang-format off */
	return json_pack("{s:I, s:b, s:s, s:o, s:o}",
			 "lost", (json_int_t)(is_counted && hole_is_loss(hole) ? hole->events : 0),
			 "lost_exact", is_counted || !hole_is_loss(hole),
			 "cause", hole_cause_name(hole->cause),
			 "from", json_of_bound(header, hole->from),
			 "to", json_of_bound(header, hole->to));
	/* clang-format on */
}

static int write_line(const struct render_job *job, struct printer *printer,
		      const struct item *item, struct error *error)
{
	const struct trace_set *set = cursor_set(job->cursor);
	const struct header *header = trace_set_header(set);
	uint64_t time = item_is_hole(item) ? render_time_of_hole(set, &item->hole) : item->time;
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	json_auto_t *what = item_is_hole(item) ? describe_hole(header, &item->hole) :
						 describe_event(set, printer, &item->event);
	/* clang-format off */
	json_auto_t *line = json_pack("{s:o, s:o, s:o, s:o}",
				      "time", json_of_time(header, time),
				      "date", json_of_date(&header->wall_clock, time),
				      "cpu", json_of_cpu(header, item->stream),
				      "buffer", jsonx_text_or_null(header_buffer_name(header, item->stream)));
	/* clang-format on */
	struct named_stack stack;

	if (!item_is_hole(item) &&
	    user_frames_of_event(job->symbolizer, set, &item->event, &stack) &&
	    json_object_set_new(what, "user_stack", json_of_user_frames(&stack)) < 0)
		return error_no_memory(error);
	if (json_object_update(line, what) < 0 || jsonx_dump(line, &text) < 0)
		return error_no_memory(error);
	if (fprintf(job->out, "%s\n", text.data) < 0)
		return error_errno(error, "cannot write the export");
	return 0;
}

int json_lines_write(const struct render_job *job, struct error *error)
{
	struct printer *printer = printer_new(cursor_set(job->cursor), false, error);
	const struct item *item;
	int found = printer ? 1 : -1;

	while (found > 0 && (found = cursor_next(job->cursor, &item, error)) > 0)
		if ((item->kind == ITEM_EVENT || item->kind == ITEM_HOLE_ENDS) &&
		    write_line(job, printer, item, error) < 0)
			found = -1;

	printer_warn(printer, job->sources);
	printer_free(printer);
	return found;
}
