/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/json-lines.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/jsonx.h"
#include "convert/fields.h"

static json_t *describe_string(struct line string)
{
	char *copy = strndup(string.start, (size_t)string.length);
	json_t *text = copy ? jsonx_text(copy) : NULL;

	free(copy);
	return text;
}

static json_t *describe_address(uint64_t address)
{
	return json_sprintf("0x%" PRIx64, address);
}

/* JSON's readers have no unsigned 64 bits, and what needs them is nearly always an address. */
static json_t *describe_integer(uint64_t value, bool is_signed)
{
	return is_signed || value <= INT64_MAX ? json_integer((json_int_t)value) :
						 describe_address(value);
}

static json_t *describe_named(const char *name, uint64_t address)
{
	return name ? jsonx_text(name) : describe_address(address);
}

static json_t *describe_array(struct decoder *decoder, struct field_array array, bool of_code)
{
	json_t *list = json_array();

	for (size_t i = 0; i < array.count; i++) {
		uint64_t value = field_element(&array, i);

		list = jsonx_append(
			list, of_code ? describe_named(decoder_symbol(decoder, value), value) :
					describe_integer(value, array.is_signed));
	}
	return list;
}

static json_t *describe_field(struct decoder *decoder, const struct tep_format_field *field,
			      const struct trace_event *event)
{
	enum field_kind kind = field_kind(field);
	uint64_t value = field_integer(field, event);

	switch (kind) {
	case FIELD_STRING:
		return describe_string(field_string(field, event));
	case FIELD_ARRAY:
		return describe_array(decoder, field_array(field, event), false);
	case FIELD_STACK:
		return describe_array(decoder, field_stack(field, event), true);
	case FIELD_CODE:
		return describe_named(decoder_symbol(decoder, value), value);
	case FIELD_CONSTANT:
		return describe_named(decoder_constant(decoder, value), value);
	default:
		return describe_integer(value, kind == FIELD_SIGNED);
	}
}

static json_t *describe_fields(struct decoder *decoder, const struct tep_event *type,
			       const struct trace_event *event)
{
	json_auto_t *fields = json_object();

	for (const struct tep_format_field *field = type ? type->format.fields : NULL; field;
	     field = field->next)
		if (json_object_set_new_nocheck(fields, field->name,
						describe_field(decoder, field, event)) < 0)
			return NULL;

	/* trace_printk()'s arguments mean something only with its format. */
	if (type && (type->flags & TEP_EVENT_FL_ISBPRINT) &&
	    json_object_set_new(fields, "message",
				describe_string(decoder_print(decoder, event, false))) < 0)
		return NULL;
	return json_incref(fields);
}

static json_t *describe_place(const struct excerpt *excerpt, const struct trace_event *event)
{
	const struct header *header = &excerpt->header;
	const struct wall_clock *clock = &header->wall_clock;

	/* clang-format off */
	return json_pack("{s:I, s:s?, s:i, s:o}",
			 "time", (json_int_t)header_shown_time(header, event->time),
			 "date", clock->count ? date_utc(wall_clock_date(clock, event->time)).text : NULL,
			 "cpu", (int)excerpt_cpu(excerpt, event),
			 "buffer", jsonx_text_or_null(header_buffer_name(header, event->stream)));
	/* clang-format on */
}

static json_t *describe_event(const struct excerpt *excerpt, const struct trace_event *event)
{
	const struct tep_event *type = decoder_type(excerpt->decoder, event->id);

	/* clang-format off */
	return json_pack("{s:i, s:o, s:o, s:o, s:o}",
			 "pid", event->pid,
			 "task", jsonx_text(decoder_task(excerpt->decoder, event->pid)),
			 "system", jsonx_text(type ? type->system : "unknown"),
			 "event", jsonx_text(type ? type->name : text_printf("%" PRIu32, event->id).text),
			 "fields", describe_fields(excerpt->decoder, type, event));
	/* clang-format on */
}

/* Takes over @what. */
static int write_line(const struct excerpt *excerpt, const struct trace_event *event, json_t *what,
		      FILE *out, struct error *error)
{
	json_auto_t *line = describe_place(excerpt, event);
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	bool described = json_object_update(line, what) == 0 && jsonx_dump(line, &text) == 0;

	json_decref(what);
	if (!described)
		return error_set(error, "an event's format is not UTF-8, or memory has run out");
	if (fprintf(out, "%s\n", text.data) < 0)
		return error_errno(error, "cannot write the export");
	return 0;
}

int json_lines_write(struct excerpt *excerpt, FILE *out, struct error *error)
{
	const struct trace_event *event;
	int found;

	while ((found = excerpt_next(excerpt, &event, error)) > 0) {
		if (event->loss.happened &&
		    write_line(excerpt, event,
			       json_pack("{s:I, s:b}", "lost", (json_int_t)event->loss.count,
					 "lost_exact", event->loss.exact),
			       out, error) < 0)
			return -1;
		if (write_line(excerpt, event, describe_event(excerpt, event), out, error) < 0)
			return -1;
	}
	return found;
}
