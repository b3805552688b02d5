/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/event.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "format/bytes.h"

#define FIELD_LABEL "\tfield:"
#define PRINT_LABEL "print fmt: "
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define LONGEST_NAME 256

/* The kernel's widest events have a few dozen. */
#define MOST_FIELDS 256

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

/* An array's bounds can be missing, or be any C expression. Then the elements' type must tell. */
static uint32_t find_element_size(const struct event_field *field, uint32_t long_size)
{
	static const struct {
		const char *word;
		uint32_t size;
	} types[] = { { "long long", 8 }, { "64[", 8 },	   { "32[", 4 },   { "int[", 4 },
		      { "16[", 2 },	  { "short[", 2 }, { "64_t[", 8 }, { "32_t[", 4 } };
	const char *bounds = strchr(field->type, '[');
	char *end;
	unsigned long count = bounds ? strtoul(bounds + 1, &end, 10) : 0;

	if (count && *end == ']' && is_width(field->size / count))
		return (uint32_t)(field->size / count);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (strstr(field->type, types[i].word))
			return types[i].size;
	return bounds && (strstr(field->type, "long") || strchr(field->type, '*')) ? long_size : 1;
}

static enum field_kind find_kind(const struct event_field *field, uint32_t long_size)
{
	bool of_characters = strstr(field->type, "char") && !strstr(field->type, "unsigned");
	bool is_pointer = strchr(field->type, '*');

	if (field->is_dynamic || strchr(field->type, '[') || !is_width(field->size))
		return of_characters && !is_pointer ? FIELD_STRING : FIELD_ARRAY;
	if (field->size == long_size && names_code(field->name))
		return FIELD_CODE;
	return of_characters && is_pointer ? FIELD_CONSTANT : FIELD_NUMBER;
}

/* As in "char comm[16]", "const char * name" or "__data_loc char[] name". */
static bool parse_declaration(const char *text, struct event_field *field)
{
	const char *bounds = text_ends_with(text, "]") ? strchr(text, '[') : strchr(text, '\0');
	const char *name = bounds;

	field->is_relative = text_starts_with(text, "__rel_loc ");
	field->is_dynamic = field->is_relative || text_starts_with(text, "__data_loc ");
	if (field->is_dynamic)
		text = strchr(text, ' ') + 1;

	while (name && name > text && strchr(NAME_CHARACTERS, name[-1]))
		name--;
	if (name == bounds || name == text)
		return false;

	text_format(field->name, sizeof(field->name), "%.*s", (int)(bounds - name), name);
	text_format(field->type, sizeof(field->type), "%.*s%s",
		    (int)(name - text) - (name[-1] == ' '), text, bounds);
	return true;
}

static bool parse_property(const char *text, const char *label, uint32_t *value)
{
	const char *start = strstr(text, label);
	char *end;
	unsigned long number = start ? strtoul(start + strlen(label), &end, 10) : 0;

	*value = (uint32_t)number;
	return start && *end == ';' && number <= MIB;
}

static bool parse_field(struct line line, const struct page_layout *layout,
			struct event_field *field)
{
	char text[512], *properties = text;
	uint32_t is_signed;

	if (!text_starts_with(line.start, FIELD_LABEL) || (size_t)line.length >= sizeof(text))
		return false;

	*(char *)mempcpy(text, line.start, (size_t)line.length) = '\0';
	*field = (struct event_field){ .big_endian = layout->big_endian };
	if (!parse_declaration(strsep(&properties, ";") + strlen(FIELD_LABEL), field) ||
	    !properties || !parse_property(properties, "\toffset:", &field->offset) ||
	    !parse_property(properties, "\tsize:", &field->size))
		return false;

	field->is_signed = parse_property(properties, "\tsigned:", &is_signed) && is_signed;
	field->kind = find_kind(field, layout->commit_size);
	if (field->kind == FIELD_ARRAY)
		field->element_size = find_element_size(field, layout->commit_size);
	return true;
}

static int add_field(struct event_type *type, struct line line, const struct page_layout *layout)
{
	struct event_field field;

	if (type->field_count == MOST_FIELDS || !parse_field(line, layout, &field)) {
		type->is_damaged = true;
		return 0;
	}

	if (type->common_count == type->field_count && text_starts_with(field.name, "common_"))
		type->common_count++;
	return ARRAY_APPEND(type->fields, type->field_count, field) ? 0 : -1;
}

/* The format declares eight callers, but an event has as many as its field "size" says. */
static void find_stack(struct event_type *type, uint32_t long_size)
{
	struct event_field *callers = without_const(event_type_field(type, "caller"));

	if (!callers || strcmp(type->name, "kernel_stack") != 0)
		return;

	callers->kind = FIELD_STACK;
	callers->size = 0;
	callers->element_size = long_size;
	callers->is_signed = false;
	callers->depth = event_type_field(type, "size");
}

static int parse_lines(struct event_type *type, const struct page_layout *layout)
{
	size_t number = 0;

	for (struct line line = { 0 };
	     !type->print && text_next_line(buffer_text(&type->format->text), &line);) {
		if (++number == 3)
			type->is_damaged |= !text_starts_with(line.start, "format:\n");
		else if (text_starts_with(line.start, PRINT_LABEL))
			type->print = line.start + strlen(PRINT_LABEL);
		else if (number > 3 && line.length && add_field(type, line, layout) < 0)
			return -1;
	}

	find_stack(type, layout->commit_size);
	return 0;
}

struct event_type *event_type_new(const struct event_format *format,
				  const struct page_layout *layout)
{
	char name[LONGEST_NAME], *texts;
	struct event_type *type;
	size_t size;
	uint32_t id;

	errno = EINVAL;
	if (!event_format_id(format, &id) || !event_format_name(format, name, sizeof(name)))
		return NULL;

	text_make_printable(name);
	size = strlen(name) + 1;
	type = malloc(sizeof(*type) + 2 * size);
	if (!type)
		return NULL;

	texts = mempcpy(type + 1, name, size);
	memcpy(texts, name, size);
	*type = (struct event_type){ id, format, .full_name = (char *)(type + 1) };
	type->system = strsep(&texts, ":");
	type->name = texts ? texts : "";
	if (parse_lines(type, layout) == 0)
		return type;

	event_type_free(type);
	return NULL;
}

void event_type_free(struct event_type *type)
{
	if (type)
		free(type->fields);
	free(type);
}

const struct event_field *event_type_field(const struct event_type *type, const char *name)
{
	for (size_t i = 0; type && i < type->field_count; i++)
		if (strcmp(type->fields[i].name, name) == 0)
			return &type->fields[i];
	return NULL;
}

static const uint8_t *locate(const struct event_field *field, const struct trace_event *event,
			     size_t *size)
{
	size_t offset = field->offset;

	*size = field->size ? field->size : event->size;
	if (field->is_dynamic) {
		uint64_t place = field_integer(field, event);

		offset = (field->is_relative ? offset + *size : 0) + (size_t)(place & 0xffff);
		*size = place >> 16 & 0xffff;
	}

	offset = MIN(offset, event->size);
	*size = MIN(*size, event->size - offset);
	return event->data + offset;
}

struct line field_string(const struct event_field *field, const struct trace_event *event)
{
	size_t size = 0;
	const char *text = field ? (const char *)locate(field, event, &size) : "";

	return (struct line){ text, (int)strnlen(text, size) };
}

/* Older kernels end a stack with 0 or -1. */
static size_t count_callers(const struct field_array *stack, uint64_t depth)
{
	uint64_t minus_one = UINT64_MAX >> (64 - 8 * stack->width);
	size_t count = 0;

	while (count < MIN(stack->count, depth) && field_element(stack, count) &&
	       field_element(stack, count) != minus_one)
		count++;
	return count;
}

struct field_array field_array(const struct event_field *field, const struct trace_event *event)
{
	struct field_array array = { .width = 1 };

	if (!field)
		return array;

	array.width = MAX(field->element_size, 1);
	array.big_endian = field->big_endian;
	array.is_signed = field->is_signed;
	array.data = locate(field, event, &array.count);
	array.count /= array.width;
	if (field->kind == FIELD_STACK)
		array.count = count_callers(&array, field_integer(field->depth, event));
	return array;
}

uint64_t field_element(const struct field_array *array, size_t index)
{
	return field_load(array->data + index * array->width, array->width, array->big_endian,
			  array->is_signed);
}
