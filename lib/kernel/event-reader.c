/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/event-reader.h"

#include <string.h>

#include "kernel/controls.h"

int event_reader_open(struct event_reader *reader, const struct instance *instance,
		      struct error *error)
{
	CLEANUP(buffer_clear) struct buffer header_page = { 0 };

	if (instance_read_layout(instance, &header_page, &reader->layout, error) < 0 ||
	    controls_get_buffer_size(instance, &reader->ring_size, error) < 0)
		return -1;

	reader->page = alloc_zeroed(reader->layout.size, error);
	return reader->page ? rings_open(&reader->rings, instance, error) : -1;
}

void event_reader_close(struct event_reader *reader)
{
	rings_close(&reader->rings);
	free(reader->page);
}

static bool read_page(struct event_reader *reader, uint32_t cpu, event_record_fn *found,
		      void *context)
{
	ssize_t got = ring_read(&reader->rings.all[cpu], reader->page, reader->layout.size);
	struct page_cursor cursor;

	reader->failed |= got < 0;
	if (got <= 0)
		return false;

	for (page_open(&cursor, &reader->layout, reader->page); page_next_event(&cursor);)
		found(context, &(struct event_record){ page_event_id(&cursor), cursor.timestamp,
						       cursor.event, cursor.event_size });
	return true;
}

bool event_reader_read(struct event_reader *reader, event_record_fn *found, void *context)
{
	/* A ring's size leaves out its pages' headers, and the pages being read and written. */
	uint64_t ringful = reader->ring_size / reader->layout.size * 9 / 8 + 3;
	bool any = false;

	for (uint32_t cpu = 0; cpu < reader->rings.count; cpu++)
		for (uint64_t i = 0; i < ringful && read_page(reader, cpu, found, context); i++)
			any = true;
	return any;
}

uint64_t event_reader_lost(struct event_reader *reader)
{
	struct ring_stats stats;
	uint64_t lost = 0;

	for (uint32_t cpu = 0; cpu < reader->rings.count; cpu++) {
		reader->failed |= ring_get_stats(&reader->rings.all[cpu], &stats) < 0;
		lost += stats.lost;
	}
	return lost;
}

static bool holds(const struct event_record *record, struct event_field field)
{
	return field.offset + field.size <= record->size;
}

uint64_t event_record_number(const struct event_record *record, struct event_field field)
{
	uint64_t wide = 0;
	uint32_t narrow = 0;

	if (holds(record, field) && field.size == sizeof(wide))
		memcpy(&wide, record->data + field.offset, sizeof(wide));
	else if (holds(record, field) && field.size == sizeof(narrow))
		memcpy(&narrow, record->data + field.offset, sizeof(narrow));
	return wide | narrow;
}

void event_record_text(const struct event_record *record, struct event_field field, char *out,
		       size_t size)
{
	/* A field of one word holds the text's length and offset. */
	if (field.size == sizeof(uint32_t)) {
		uint32_t place = (uint32_t)event_record_number(record, field);

		field = (struct event_field){ place & 0xffff, place >> 16 };
	}
	if (!holds(record, field))
		field = (struct event_field){ 0 };
	text_format(out, size, "%.*s", (int)field.size, (const char *)record->data + field.offset);
}
