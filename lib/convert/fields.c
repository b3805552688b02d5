/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "convert/fields.h"

#include <string.h>

#include "format/bytes.h"

static bool is_width(size_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static bool names_code(const char *name)
{
	static const char *const names[] = { "ip",	     "parent_ip",     "func",
					     "function",     "call_site",     "caller",
					     "retaddr",	     "location",      "__probe_ip",
					     "__probe_func", "__probe_ret_ip" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

enum field_kind field_kind(const struct tep_format_field *field)
{
	bool of_characters = strstr(field->type, "char") && !strstr(field->type, "unsigned");
	bool is_long = field->size == tep_get_long_size(field->event->tep);

	if (strcmp(field->name, "caller") == 0 && strcmp(field->event->name, "kernel_stack") == 0)
		return FIELD_STACK;
	if ((field->flags & TEP_FIELD_IS_ARRAY) || !is_width((size_t)field->size))
		return of_characters && !strchr(field->type, '*') ? FIELD_STRING : FIELD_ARRAY;
	if (is_long && names_code(field->name))
		return FIELD_CODE;
	if (of_characters && (field->flags & TEP_FIELD_IS_POINTER))
		return FIELD_CONSTANT;
	return field->flags & TEP_FIELD_IS_SIGNED ? FIELD_SIGNED : FIELD_UNSIGNED;
}

static uint64_t load(const uint8_t *data, size_t width, bool big_endian, bool is_signed)
{
	uint64_t value, sign = is_signed ? UINT64_C(1) << (8 * width - 1) : 0;

	/* A constant width makes the load one instruction. */
	if (width == sizeof(uint32_t))
		value = bytes_load(data, sizeof(uint32_t), big_endian);
	else if (width == sizeof(uint64_t))
		value = bytes_load(data, sizeof(uint64_t), big_endian);
	else
		value = bytes_load(data, width, big_endian);
	return (value ^ sign) - sign;
}

uint64_t field_integer(const struct tep_format_field *field, const struct trace_event *event)
{
	if (!field || field->offset < 0 || !is_width((size_t)field->size) ||
	    (size_t)field->offset + (size_t)field->size > event->size)
		return 0;
	return load(event->data + field->offset, (size_t)field->size,
		    tep_is_file_bigendian(field->event->tep), field->flags & TEP_FIELD_IS_SIGNED);
}

/* A field without a size takes the rest of the event. */
static const uint8_t *locate(const struct tep_format_field *field, const struct trace_event *event,
			     size_t *size)
{
	size_t offset = (uint32_t)field->offset;

	*size = field->size > 0 ? (size_t)field->size : event->size;
	if (field->flags & TEP_FIELD_IS_DYNAMIC) {
		uint64_t place = field_integer(field, event);

		offset = field->flags & TEP_FIELD_IS_RELATIVE ? offset + *size : 0;
		offset += place & 0xffff;
		*size = place >> 16 & 0xffff;
	}

	offset = MIN(offset, event->size);
	*size = MIN(*size, event->size - offset);
	return event->data + offset;
}

struct line field_string(const struct tep_format_field *field, const struct trace_event *event)
{
	size_t size = 0;
	const char *text = field ? (const char *)locate(field, event, &size) : "";

	return (struct line){ text, (int)strnlen(text, size) };
}

struct field_array field_array(const struct tep_format_field *field,
			       const struct trace_event *event)
{
	struct field_array array = {
		.width = is_width(field->elementsize) ? field->elementsize : 1,
		.big_endian = tep_is_file_bigendian(field->event->tep),
		.is_signed = field->flags & TEP_FIELD_IS_SIGNED,
	};

	array.data = locate(field, event, &array.count);
	array.count /= array.width;
	return array;
}

/* The format declares eight callers, but an event has as many as its field "size" says. */
struct field_array field_stack(const struct tep_format_field *field,
			       const struct trace_event *event)
{
	uint64_t declared = field_integer(tep_find_field(field->event, "size"), event);
	size_t offset = MIN((uint32_t)field->offset, event->size);
	struct field_array stack = {
		.data = event->data + offset,
		.width = (size_t)tep_get_long_size(field->event->tep),
		.big_endian = tep_is_file_bigendian(field->event->tep),
	};
	size_t room = (event->size - offset) / stack.width;

	while (stack.count < MIN(room, declared) && field_element(&stack, stack.count) &&
	       field_element(&stack, stack.count) != UINT64_MAX >> (64 - 8 * stack.width))
		stack.count++;
	return stack;
}

uint64_t field_element(const struct field_array *array, size_t index)
{
	return load(array->data + index * array->width, array->width, array->big_endian,
		    array->is_signed);
}
