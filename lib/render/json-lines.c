/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/json-lines.h"

#include "base/jsonx.h"
#include "format/system-calls.h"
#include "render/json-values.h"
#include "render/lines.h"
#include "render/user-frames.h"

/* The text around an event's values is the same for all of its type, so it is made once. */
struct form {
	struct buffer pieces; /* what comes before the fields, and then before each field's value */
	const struct event_field *call; /* that has a system call's number; or NULL */
	bool needs_printer;
	size_t ends[];
};

struct exporter {
	const struct render_job *job;
	const struct trace_set *set;
	const struct header *header;
	struct form *forms[EVENT_IDS];
};

/* Takes the reference. */
static void add_value(json_t *value, struct buffer *out)
{
	out->failed |= jsonx_dump(value, out) < 0;
	json_decref(value);
}

static void add_string(struct line text, struct buffer *out)
{
	char *room = buffer_room(out, (size_t)text.length + 2);

	if (!room)
		return;

	*room++ = '"';
	for (int i = 0; i < text.length; i++) {
		unsigned char byte = (unsigned char)text.start[i];

		if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\') {
			add_value(json_of_line(text), out);
			return;
		}
		*room++ = (char)byte;
	}
	*room++ = '"';
	buffer_end_at(out, room);
}

static void add_address(uint64_t address, struct buffer *out)
{
	char text[sizeof("\"0x0123456789abcdef\"")], *end = text + sizeof(text), *at = end;

	*--at = '"';
	do
		*--at = "0123456789abcdef"[address % 16];
	while (address /= 16);
	buffer_add_text(out, "\"0x");
	buffer_add(out, at, (size_t)(end - at));
}

static void add_name(struct line name, uint64_t address, struct buffer *out)
{
	if (name.start)
		add_string(name, out);
	else
		add_address(address, out);
}

/* JSON's readers have no unsigned 64 bits, and what needs them is nearly always an address. */
static void add_integer(uint64_t value, bool is_signed, struct buffer *out)
{
	if (value <= INT64_MAX) {
		buffer_add_number(out, value, 0, ' ');
	} else if (is_signed) {
		buffer_add_text(out, "-");
		buffer_add_number(out, -value, 0, ' ');
	} else {
		add_address(value, out);
	}
}

static void add_array(const struct trace_set *set, struct field_array array, bool of_code,
		      struct buffer *out)
{
	buffer_add_text(out, "[");
	for (size_t i = 0; i < array.count; i++) {
		uint64_t value = field_element(&array, i);

		if (i)
			buffer_add_text(out, ",");
		if (of_code)
			add_name(trace_set_symbol(set, value), value, out);
		else
			add_integer(value, array.is_signed, out);
	}
	buffer_add_text(out, "]");
}

static void add_field(const struct trace_set *set, const struct event_field *field,
		      const struct trace_event *event, struct buffer *out)
{
	uint64_t value = field_integer(field, event);

	switch (field->kind) {
	case FIELD_STRING:
		add_string(field_string(field, event), out);
		break;
	case FIELD_ARRAY:
	case FIELD_STACK:
		add_array(set, field_array(field, event), field->kind == FIELD_STACK, out);
		break;
	case FIELD_CODE:
		add_name(trace_set_symbol(set, value), value, out);
		break;
	case FIELD_CONSTANT:
		add_name(trace_set_constant(set, value), value, out);
		break;
	default:
		add_integer(value, field->is_signed, out);
		break;
	}
}

static struct form *make_form(const struct exporter *exporter, uint32_t id)
{
	const struct event_type *type = trace_set_type(exporter->set, id);
	size_t count = type ? type->field_count - type->common_count : 0;
	struct form *form = calloc(1, sizeof(*form) + (1 + count) * sizeof(*form->ends));

	if (!form)
		return NULL;

	form->call = system_call_field(type, exporter->header->uname);
	form->needs_printer = needs_printer(type);
	buffer_add_text(&form->pieces, ",\"system\":");
	add_string(line_of(type ? type->system : "unknown"), &form->pieces);
	buffer_add_text(&form->pieces, ",\"event\":");
	add_string(line_of(type ? type->name : text_printf("%u", id).text), &form->pieces);
	buffer_add_text(&form->pieces, ",\"fields\":{");
	form->ends[0] = form->pieces.size;

	for (size_t i = 0; i < count; i++) {
		buffer_add_text(&form->pieces, i ? "," : "");
		add_string(line_of(type->fields[type->common_count + i].name), &form->pieces);
		buffer_add_text(&form->pieces, ":");
		form->ends[1 + i] = form->pieces.size;
	}
	return form;
}

static void add_fields(const struct exporter *exporter, struct scribe *scribe,
		       const struct trace_event *event, struct buffer *out)
{
	const struct event_type *type = trace_set_type(exporter->set, event->id);
	const struct form *form = exporter->forms[event->id];
	size_t count = type ? type->field_count - type->common_count : 0;
	const char *call =
		form->call ? system_call_name((int64_t)field_integer(form->call, event)) : NULL;

	buffer_add(out, form->pieces.data, form->ends[0]);
	for (size_t i = 0; i < count; i++) {
		buffer_add(out, form->pieces.data + form->ends[i],
			   form->ends[i + 1] - form->ends[i]);
		add_field(exporter->set, &type->fields[type->common_count + i], event, out);
	}

	if (call || form->needs_printer) {
		buffer_add_text(out, count ? "," : "");
		buffer_add_text(out, call ? "\"syscall\":" : "\"message\":");
		add_string(call ? line_of(call) : printer_print(scribe->printer, event, false),
			   out);
	}
	buffer_add_text(out, "}");
}

static void add_date(struct scribe *scribe, uint64_t date, struct buffer *out)
{
	if (date / NANOSECONDS != scribe->second || !*scribe->date.text) {
		scribe->second = date / NANOSECONDS;
		scribe->date = date_utc(date);
		scribe->date.text[strcspn(scribe->date.text, ".") + 1] = '\0';
	}
	buffer_add_text(out, "\"");
	buffer_add_text(out, scribe->date.text);
	buffer_add_number(out, date % NANOSECONDS, 9, '0');
	buffer_add_text(out, "Z\"");
}

static void begin_line(const struct header *header, struct scribe *scribe, uint64_t time,
		       uint32_t stream, struct buffer *out)
{
	const char *buffer = header_buffer_name(header, stream);

	buffer_add_text(out, "{\"time\":");
	add_integer(header_shown_time(header, time), true, out);
	buffer_add_text(out, ",\"date\":");
	if (header->wall_clock.count)
		add_date(scribe, wall_clock_date(&header->wall_clock, time), out);
	else
		buffer_add_text(out, "null");

	buffer_add_text(out, ",\"cpu\":");
	if (stream == EVERY_STREAM)
		buffer_add_text(out, "null");
	else
		buffer_add_number(out, stream % header->cpu_count, 0, ' ');

	buffer_add_text(out, ",\"buffer\":");
	if (*buffer)
		add_string(line_of(buffer), out);
	else
		buffer_add_text(out, "null");
}

static void begin_event(const struct exporter *exporter, struct scribe *scribe,
			const struct trace_event *event, struct buffer *out)
{
	begin_line(exporter->header, scribe, event->time, event->stream, out);
	buffer_add_text(out, ",\"pid\":");
	add_integer((uint64_t)(int64_t)event->pid, true, out);
	buffer_add_text(out, ",\"task\":");
	add_string(line_of(trace_set_task_name(exporter->set, event)), out);
	add_fields(exporter, scribe, event, out);
}

static void add_event(const void *context, struct scribe *scribe, const struct trace_event *event,
		      struct buffer *out)
{
	begin_event(context, scribe, event, out);
	buffer_add_text(out, "}\n");
}

static void add_hole(const struct exporter *exporter, struct scribe *scribe,
		     const struct item *item, struct buffer *out)
{
	const struct hole *hole = &item->hole;
	bool is_counted = hole->events <= INT64_MAX;

	begin_line(exporter->header, scribe, render_time_of_hole(exporter->set, hole), item->stream,
		   out);
	buffer_add_text(out, ",\"lost\":");
	buffer_add_number(out, is_counted && hole_is_loss(hole) ? hole->events : 0, 0, ' ');
	buffer_printf(out, ",\"lost_exact\":%s,\"cause\":\"%s\",\"from\":",
		      is_counted || !hole_is_loss(hole) ? "true" : "false",
		      hole_cause_name(hole->cause));
	add_value(json_of_bound(exporter->header, hole->from), out);
	buffer_add_text(out, ",\"to\":");
	add_value(json_of_bound(exporter->header, hole->to), out);
	buffer_add_text(out, "}\n");
}

static bool take_item(void *context, struct scribe *scribe, const struct item *item,
		      struct buffer *out)
{
	struct exporter *exporter = context;
	struct named_stack stack;
	struct form **form;

	if (item->kind == ITEM_HOLE_ENDS)
		add_hole(exporter, scribe, item, out);
	if (item->kind != ITEM_EVENT)
		return false;

	form = &exporter->forms[item->event.id];
	if (!*form)
		*form = make_form(exporter, item->event.id);
	if (!*form || (*form)->pieces.failed) {
		out->failed = true;
		return false;
	}
	if (!user_frames_of_event(exporter->job->symbolizer, exporter->set, &item->event, &stack))
		return true;

	begin_event(exporter, scribe, &item->event, out);
	buffer_add_text(out, ",\"user_stack\":");
	add_value(json_of_user_frames(&stack), out);
	buffer_add_text(out, "}\n");
	return false;
}

int json_lines_write(const struct render_job *job, struct error *error)
{
	struct exporter *exporter = alloc_zeroed(sizeof(*exporter), error);
	const struct line_style style = { exporter, "the export", "", .take_item = take_item,
					  .add_event = add_event };
	int result;

	if (!exporter)
		return -1;

	exporter->job = job;
	exporter->set = cursor_set(job->cursor);
	exporter->header = trace_set_header(exporter->set);
	result = lines_write(job, &style, error);

	for (size_t id = 0; id < EVENT_IDS; id++) {
		if (exporter->forms[id])
			buffer_clear(&exporter->forms[id]->pieces);
		free(exporter->forms[id]);
	}
	free(exporter);
	return result;
}
