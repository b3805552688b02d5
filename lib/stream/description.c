/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream/description.h"

#include <limits.h>
#include <string.h>

#include "base/text.h"

/* No sum over all streams, or over years of files, may overflow. */
#define LARGEST_COUNT (UINT64_C(1) << 46)

/* The positions are part of the protocol. */
static const enum end_reason reasons[] = {
	END_STOPPED, END_DISCARDED, END_SHUTDOWN,    END_DURATION,    END_TRIGGER,
	END_DUMP,    END_ROTATE,    END_ROTATE_SIZE, END_ROTATE_TIME, END_ERROR,
};

void description_encode(struct header *file, const struct cpustat *counts,
			const struct header *metadata, struct buffer *out)
{
	struct header front = metadata ? *metadata : *file;

	front.storage = file->storage = (struct storage){ 0 };
	for (uint32_t index = 0; index < file->stream_count; index++)
		cpustat_encode(&counts[index], index % file->cpu_count, false,
			       file->streams[index].stats);

	header_encode_metadata(&front, out);
	header_encode_names(file, out->size, out);
	header_encode_trailer(file, out->size, out);
}

static const char *find_fault(const struct header *header)
{
	if (header->latency)
		return "it has no CPU table";
	if (header->page_size > FRAME_MAX_SIZE)
		return "a page is larger than a frame";

	for (size_t i = 0; i < header->buffers.count; i++)
		if (!header->buffers.items[i][0] || strlen(header->buffers.items[i]) > NAME_MAX)
			return "a buffer's name is impossible";

	for (uint32_t index = 0; index < header->stream_count; index++) {
		struct cpustat stat;

		cpustat_decode(header->streams[index].stats, &stat);
		if (MAX(MAX(stat.events, stat.lost), stat.earlier) > LARGEST_COUNT)
			return "a count is impossible";
	}
	return NULL;
}

int description_decode(const struct message *message, struct header *header, struct error *error)
{
	static const char start[] = HEADER_MAGIC "6";
	struct header_map map;
	struct error cause;
	const char *fault;

	/* Version 7 could unpack to more than a message may hold. */
	if (message->size < sizeof(start) || memcmp(message->data, start, sizeof(start)) != 0)
		return message_reject(message, "a description is no version 6 trace", error);

	if (header_read_memory(message->data, message->size, header, &map, &cause) < 0)
		fault = cause.message;
	else
		fault = find_fault(header);
	if (fault)
		return message_reject(message, text_printf("in a description, %s", fault).text,
				      error);

	text_make_printable(header->trigger.text);
	text_make_printable(header->remark);
	text_make_printable(header->uname);
	return 0;
}

bool descriptions_match(const struct header *one, const struct header *other)
{
	return one->big_endian == other->big_endian && one->long_size == other->long_size &&
	       one->page_size == other->page_size && one->cpu_count == other->cpu_count &&
	       one->stream_count == other->stream_count;
}

uint16_t description_encode_reason(enum end_reason reason)
{
	if (reason == END_HANDOVER || reason == END_CHANGE)
		reason = END_ROTATE;
	if (reason >= END_MAX_SIZE)
		reason = END_ERROR;

	for (size_t number = 0; number < ARRAY_SIZE(reasons); number++)
		if (reasons[number] == reason)
			return (uint16_t)number;
	return 0;
}

enum end_reason description_decode_reason(uint16_t number)
{
	return reasons[number < ARRAY_SIZE(reasons) ? number : 0];
}
