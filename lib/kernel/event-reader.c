/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/event-reader.h"

#include "format/event.h"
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

static bool read_page(struct event_reader *reader, uint32_t cpu, event_found_fn *found,
		      void *context)
{
	ssize_t got = ring_read(&reader->rings.all[cpu], reader->page, reader->layout.size);
	struct page_cursor cursor;

	reader->failed |= got < 0;
	if (got <= 0)
		return false;

	for (page_open(&cursor, &reader->layout, reader->page); page_next_event(&cursor);)
		found(context, &(struct trace_event){ .timestamp = cursor.timestamp,
						      .id = page_event_id(&cursor),
						      .size = cursor.event_size,
						      .data = cursor.event });
	return true;
}

bool event_reader_read(struct event_reader *reader, event_found_fn *found, void *context)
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

uint64_t event_number(const struct event_type *type, const struct trace_event *event,
		      const char *name)
{
	return field_integer(event_type_field(type, name), event);
}

uint32_t event_subject(const struct event_type *type, const struct trace_event *event)
{
	return (uint32_t)event_number(type, event,
				      event_type_field(type, "pid") ? "pid" : "common_pid");
}
