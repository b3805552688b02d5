/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/protobuf.h"

#include <string.h>

void protobuf_bytes(struct buffer *out, uint32_t field, struct line bytes)
{
	protobuf_head(out, field, WIRE_COUNTED, (uint64_t)bytes.length);
	buffer_add(out, bytes.start, (size_t)bytes.length);
}

void protobuf_string(struct buffer *out, uint32_t field, const char *text)
{
	size_t length = strlen(text);

	protobuf_bytes(out, field, (struct line){ text, (int)length });
	if (!out->failed)
		text_repair_utf8(out->data + out->size - length);
}

/* Most messages are short, so one byte has been left for the length. */
void protobuf_end(struct buffer *out, size_t start)
{
	size_t length = out->size - start;
	char bytes[PROTOBUF_LONGEST_VARINT];
	size_t more = (size_t)(protobuf_encode(bytes, length) - bytes) - 1;

	if (out->failed || (more && !buffer_extend(out, more)))
		return;

	out->data[start - 1] = *bytes;
	if (more) {
		memmove(out->data + start + more, out->data + start, length);
		memcpy(out->data + start, bytes + 1, more);
	}
}
