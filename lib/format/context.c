/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/context.h"

#include <string.h>

#include "format/bytes.h"

#define LABEL "before"

static const char digits[] = "0123456789abcdef";

void context_encode(const struct trace_event *event, struct buffer *out)
{
	buffer_add_text(out, LABEL);
	words_add_number(out, event->time);
	words_add_number(out, event->stream);
	buffer_add_text(out, " ");
	for (uint32_t i = 0; i < event->size; i++)
		buffer_add(out,
			   (char[]){ digits[event->data[i] >> 4], digits[event->data[i] & 15] }, 2);
	buffer_add_text(out, "\n");
}

bool context_parse(struct words *words, const struct header *header, struct trace_event *event)
{
	uint64_t time, stream;
	uint32_t size;
	uint8_t *data;

	if (!words_take(words, LABEL))
		return false;

	time = words_number(words);
	stream = words_number(words);
	size = (uint32_t)strspn(words->rest.start, digits) / 2;
	if (words->malformed || stream >= header->stream_count || size < EVENT_HEAD_SIZE ||
	    size % 4 || size > header->page_size / 2 || !(data = malloc(size)))
		return false;

	for (size_t i = 0; i < size; i++) {
		const char *pair = words->rest.start + 2 * i;

		data[i] = (uint8_t)((strchr(digits, pair[0]) - digits) << 4 |
				    (strchr(digits, pair[1]) - digits));
	}

	*event = (struct trace_event){ .time = time,
				       .stream = (uint32_t)stream,
				       .cpu = (uint32_t)stream % header->cpu_count,
				       .id = (uint32_t)bytes_load(data, 2, header->big_endian),
				       .pid = (int32_t)bytes_load(data + 4, 4, header->big_endian),
				       .size = size,
				       .data = data };
	return true;
}
