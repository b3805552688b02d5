/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/protobuf.h"

#include <string.h>

#define LONGEST_VARINT 10

enum wire_type { WIRE_VARINT = 0, WIRE_COUNTED = 2 };

/* Returns the end. */
static uint8_t *encode_varint(uint8_t *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (uint8_t)(value | 0x80);
	*at++ = (uint8_t)value;
	return at;
}

static void add_head(struct buffer *out, uint32_t field, enum wire_type type, uint64_t value)
{
	uint8_t bytes[2 * LONGEST_VARINT];
	const uint8_t *end = encode_varint(encode_varint(bytes, field << 3 | type), value);

	buffer_add(out, bytes, (size_t)(end - bytes));
}

void protobuf_number(struct buffer *out, uint32_t field, uint64_t value)
{
	add_head(out, field, WIRE_VARINT, value);
}

void protobuf_bytes(struct buffer *out, uint32_t field, struct line bytes)
{
	add_head(out, field, WIRE_COUNTED, (uint64_t)bytes.length);
	buffer_add(out, bytes.start, (size_t)bytes.length);
}

void protobuf_string(struct buffer *out, uint32_t field, const char *text)
{
	size_t length = strlen(text);

	protobuf_bytes(out, field, (struct line){ text, (int)length });
	if (!out->failed)
		text_repair_utf8(out->data + out->size - length);
}

/* Most messages are short, so one byte is left for the length. */
size_t protobuf_begin(struct buffer *out, uint32_t field)
{
	add_head(out, field, WIRE_COUNTED, 0);
	return out->size;
}

void protobuf_end(struct buffer *out, size_t start)
{
	size_t length = out->size - start;
	uint8_t bytes[LONGEST_VARINT];
	size_t more = (size_t)(encode_varint(bytes, length) - bytes) - 1;

	if (out->failed || (more && !buffer_extend(out, more)))
		return;
	if (more)
		memmove(out->data + start + more, out->data + start, length);
	memcpy(out->data + start - 1, bytes, more + 1);
}
