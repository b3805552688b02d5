/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Protobuf's wire format. Each function appends one field, which has the number @field. */
#ifndef FLYREC_RENDER_PROTOBUF_H
#define FLYREC_RENDER_PROTOBUF_H

#include "base/text.h"

#define PROTOBUF_LONGEST_VARINT 10

enum wire_type { WIRE_VARINT = 0, WIRE_COUNTED = 2 };

/* Returns the end. */
static inline char *protobuf_encode(char *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at++ = (char)value;
	return at;
}

static inline void protobuf_head(struct buffer *out, uint32_t field, enum wire_type type,
				 uint64_t value)
{
	char *room = buffer_room(out, 2 * PROTOBUF_LONGEST_VARINT);

	if (room)
		buffer_end_at(out,
			      protobuf_encode(protobuf_encode(room, field << 3 | type), value));
}

/* A negative number has to be extended to 64 bits, whatever the field's type. */
static inline void protobuf_number(struct buffer *out, uint32_t field, uint64_t value)
{
	protobuf_head(out, field, WIRE_VARINT, value);
}

/* No field, but an element of a packed list, which protobuf_bytes() then makes one. */
static inline void protobuf_element(struct buffer *list, uint64_t value)
{
	char *room = buffer_room(list, PROTOBUF_LONGEST_VARINT);

	if (room)
		buffer_end_at(list, protobuf_encode(room, value));
}

void protobuf_bytes(struct buffer *out, uint32_t field, struct line bytes);
/* Bytes that are not UTF-8 become '?'. */
void protobuf_string(struct buffer *out, uint32_t field, const char *text);

/* What is appended between these two is a message. The first returns what the second takes. */
static inline size_t protobuf_begin(struct buffer *out, uint32_t field)
{
	protobuf_head(out, field, WIRE_COUNTED, 0);
	return out->size;
}

void protobuf_end(struct buffer *out, size_t start);

#endif
