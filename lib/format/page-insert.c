/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/page-insert.h"

#include <stdlib.h>
#include <string.h>

#include "format/bytes.h"
#include "format/page-builder.h"

#define OFFSET_LABEL "offset:"
#define LARGEST_HEAD 64

static bool encode_marker(const struct header *header, bool big_endian, const char *text,
			  struct buffer *event)
{
	for (size_t i = 0; i < header->format_count; i++) {
		const char *field = strstr(buffer_text(&header->formats[i].text), " buf");
		const char *offset = field ? strstr(field, OFFSET_LABEL) : NULL;
		unsigned long head = offset ? strtoul(offset + strlen(OFFSET_LABEL), NULL, 10) : 0;
		char name[32];
		uint32_t id;

		if (head < EVENT_HEAD_SIZE || head > LARGEST_HEAD ||
		    !event_format_name(&header->formats[i], name, sizeof(name)) ||
		    strcmp(name, "ftrace:print") != 0 || !event_format_id(&header->formats[i], &id))
			continue;

		buffer_fill(event, 0, head);
		buffer_add_text(event, text);
		buffer_add_text(event, "\n");
		buffer_fill(event, 0, 4 - event->size % 4);
		if (!event->failed)
			bytes_store(event->data, id, sizeof(uint16_t), big_endian);
		return !event->failed;
	}
	return false;
}

static void add(struct page_builder *builder, const uint8_t *page, size_t page_size,
		struct trace_event event, struct buffer *out)
{
	if (page_builder_add(builder, &event))
		return;
	if (page_builder_finish(builder))
		buffer_add(out, page, page_size);
	page_builder_add(builder, &event);
}

bool page_insert_marker(const struct header *header, const struct page_layout *layout,
			const uint8_t *page, uint64_t timestamp, const char *text,
			struct buffer *out)
{
	CLEANUP(buffer_clear) struct buffer data = { 0 };
	CLEANUP(buffer_clear) struct buffer room = { 0 };
	uint8_t *built = (uint8_t *)buffer_extend(&room, layout->size);
	struct trace_event marker = { .timestamp = timestamp };
	struct page_cursor cursor = { 0 };
	struct page_builder builder;

	if (!built || !encode_marker(header, layout->big_endian, text, &data))
		return false;

	marker.data = (const uint8_t *)data.data;
	marker.size = (uint32_t)data.size;
	page_builder_init(&builder, layout, built);
	if (page)
		page_open(&cursor, layout, page);
	if (cursor.follows_loss)
		page_builder_mark_loss(&builder, cursor.lost);

	while (page && page_next_event(&cursor)) {
		if (marker.size && cursor.timestamp > timestamp) {
			add(&builder, built, layout->size, marker, out);
			marker.size = 0;
		}
		add(&builder, built, layout->size,
		    (struct trace_event){ .timestamp = cursor.timestamp,
					  .size = cursor.event_size,
					  .data = cursor.event },
		    out);
	}

	if (marker.size)
		add(&builder, built, layout->size, marker, out);
	if (page_builder_finish(&builder))
		buffer_add(out, built, layout->size);
	return !out->failed && !cursor.fault;
}
