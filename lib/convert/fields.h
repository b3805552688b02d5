/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The values of an event's fields. Nothing outside the event is read, whatever its format says. */
#ifndef FLYREC_CONVERT_FIELDS_H
#define FLYREC_CONVERT_FIELDS_H

#include <event-parse.h>

#include "base/text.h"
#include "format/track.h"

enum field_kind {
	FIELD_SIGNED,
	FIELD_UNSIGNED,
	FIELD_CODE,	/* the address of a kernel function, or in one */
	FIELD_CONSTANT, /* the address of a string in the kernel */
	FIELD_STRING,
	FIELD_ARRAY,
	FIELD_STACK, /* an array of the kernel's return addresses, the innermost first */
};

struct field_array {
	const uint8_t *data;
	size_t count;
	size_t width;
	bool big_endian;
	bool is_signed;
};

/* This compares names and types, so ask once for each field and not for each event. */
enum field_kind field_kind(const struct tep_format_field *field);

/* A signed value is extended to 64 bits. A NULL @field gives 0, or no characters. */
uint64_t field_integer(const struct tep_format_field *field, const struct trace_event *event);
struct line field_string(const struct tep_format_field *field, const struct trace_event *event);
struct field_array field_array(const struct tep_format_field *field,
			       const struct trace_event *event);
struct field_array field_stack(const struct tep_format_field *field,
			       const struct trace_event *event);
uint64_t field_element(const struct field_array *array, size_t index);

#endif
