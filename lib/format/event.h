/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * An event, and its type as the kernel's format text describes it. The text is not trusted: nothing
 * outside the event is read, whatever it says.
 */
#ifndef FLYREC_FORMAT_EVENT_H
#define FLYREC_FORMAT_EVENT_H

#include <string.h>

#include "base/text.h"
#include "format/page.h"

struct trace_event {
	uint64_t time;	    /* by header_common_time() */
	uint64_t timestamp; /* as in its page */
	uint32_t stream;
	uint32_t cpu;
	uint32_t id;
	int32_t pid;
	uint32_t size; /* at least EVENT_HEAD_SIZE */
	const uint8_t *data;
};

enum field_kind {
	FIELD_NUMBER,
	FIELD_CODE,	/* the address of a kernel function, or in one */
	FIELD_CONSTANT, /* the address of a string in the kernel */
	FIELD_STRING,
	FIELD_ARRAY,
	FIELD_STACK, /* an array of the kernel's return addresses, the innermost first */
};

struct event_field {
	char name[64];
	char type[64]; /* as in "char[16]" */
	enum field_kind kind;
	uint32_t offset;
	uint32_t size; /* 0 if it takes the rest of the event */
	uint32_t element_size;
	bool is_signed;
	bool big_endian;
	bool is_dynamic;		 /* it holds the offset and the length of its data */
	bool is_relative;		 /* and that offset counts from the field's end */
	const struct event_field *depth; /* of a stack */
};

struct event_type {
	uint32_t id;
	const struct event_format *format;
	const char *system;
	const char *name;
	const char *full_name; /* "system:name" */
	const char *print;     /* the text after "print fmt: ", or NULL */
	struct event_field *fields;
	size_t field_count;
	size_t common_count; /* the first fields, which every event has */
	bool is_damaged;     /* a line was malformed, and was passed over */
};

/* @format must outlive the result. Returns NULL with errno EINVAL if it has no name or no id. */
struct event_type *event_type_new(const struct event_format *format,
				  const struct page_layout *layout);
void event_type_free(struct event_type *type);

/* Returns NULL if there is no such field, or @type is NULL. */
const struct event_field *event_type_field(const struct event_type *type, const char *name);

static inline bool event_is(const struct trace_event *event, const struct event_type *type)
{
	return type && event->id == type->id;
}

#define FLAGS_HARD_INTERRUPT 0x48 /* or an NMI */
#define FLAGS_SOFTIRQ 0x10

/* Its common_flags, which every kernel has between the id and the pid. */
static inline unsigned int event_flags(const struct trace_event *event)
{
	return event->data[2];
}

/* Those of its flags that say that it ran in an interrupt; or 0. */
static inline unsigned int event_interrupt_flags(const struct trace_event *event)
{
	return event_flags(event) & (FLAGS_HARD_INTERRUPT | FLAGS_SOFTIRQ);
}

static inline struct line line_of(const char *text)
{
	return (struct line){ text, (int)strlen(text) };
}

struct field_array {
	const uint8_t *data;
	size_t count;
	size_t width;
	bool big_endian;
	bool is_signed;
};

/* A constant width makes the load one instruction. A width that no number has gives 0. */
static inline uint64_t field_load(const uint8_t *data, size_t width, bool big_endian,
				  bool is_signed)
{
	uint64_t value, sign;

	if (width == sizeof(uint64_t))
		return bytes_load(data, sizeof(uint64_t), big_endian);

	if (width == sizeof(uint32_t))
		value = bytes_load(data, sizeof(uint32_t), big_endian);
	else if (width == sizeof(uint16_t))
		value = bytes_load(data, sizeof(uint16_t), big_endian);
	else if (width == sizeof(uint8_t))
		value = *data;
	else
		return 0;

	sign = (uint64_t)is_signed << (8 * width - 1);
	return (value ^ sign) - sign;
}

/* A signed value is extended to 64 bits. A NULL @field gives 0, no characters, or no elements. */
static inline uint64_t field_integer(const struct event_field *field,
				     const struct trace_event *event)
{
	if (!field || field->offset + field->size > event->size)
		return 0;
	return field_load(event->data + field->offset, field->size, field->big_endian,
			  field->is_signed);
}

struct line field_string(const struct event_field *field, const struct trace_event *event);
struct field_array field_array(const struct event_field *field, const struct trace_event *event);
uint64_t field_element(const struct field_array *array, size_t index);

#endif
