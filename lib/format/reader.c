/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/reader.h"

#include <inttypes.h>
#include <string.h>

#include "base/io.h"

static int load_page(const struct event_reader *reader, struct reader_stream *stream,
		     struct error *error)
{
	size_t size = (size_t)MIN(reader->layout.size, stream->end - stream->next_offset);

	memset(stream->page + size, 0, reader->layout.size - size);
	if (io_read_at(reader->fd, stream->page, size, stream->next_offset) < 0)
		return error_errno(error, "cannot read the page at offset %" PRIu64,
				   stream->next_offset);

	stream->next_offset += size;
	page_open(&stream->cursor, &reader->layout, stream->page);
	return 0;
}

/* Returns 1 if the stream has another event. */
static int advance(const struct event_reader *reader, struct reader_stream *stream,
		   struct error *error)
{
	const struct page_cursor *cursor = &stream->cursor;

	while (!page_next_event(&stream->cursor) || cursor->event_size < EVENT_HEAD_SIZE) {
		if (cursor->fault || cursor->event)
			return error_set(error, "the page before offset %" PRIu64 " is damaged",
					 stream->next_offset);
		if (stream->next_offset == stream->end)
			return 0;
		if (load_page(reader, stream, error) < 0)
			return -1;
	}

	stream->time = header_common_time(&reader->header, stream->index, cursor->timestamp);
	return 1;
}

static int advance_or_drop(struct event_reader *reader, struct reader_stream *stream,
			   struct error *error)
{
	int found = advance(reader, stream, error);

	if (found <= 0) {
		free(stream->page);
		*stream = reader->streams[--reader->stream_count];
	}
	return MIN(found, 0);
}

/* Rejects a table that lists more pages than the file has, which bounds the memory used. */
static int add_stream(struct event_reader *reader, uint32_t index, uint64_t *unclaimed,
		      struct error *error)
{
	const struct header_stream *entry = &reader->header.streams[index];
	struct reader_stream *stream = &reader->streams[reader->stream_count];

	if (entry->size > *unclaimed || entry->offset > INT64_MAX ||
	    (entry->size < reader->layout.size && *unclaimed < reader->layout.size))
		return error_set(
			error,
			"its CPU table has more pages than the file; `flyrec recover` keeps the rest");

	*unclaimed -= MAX(entry->size, reader->layout.size);
	*stream = (struct reader_stream){ .index = index,
					  .next_offset = entry->offset,
					  .end = entry->offset + entry->size,
					  .page = malloc(reader->layout.size) };
	if (!stream->page)
		return error_no_memory(error);

	reader->stream_count++;
	return advance_or_drop(reader, stream, error);
}

int reader_open(struct event_reader *reader, int fd, struct error *error)
{
	struct header *header = &reader->header;
	struct header_map map;
	uint64_t unclaimed;

	*reader = (struct event_reader){ .fd = fd };
	if (header_read(fd, header, &map, error) < 0 ||
	    page_layout_of_file(header, &reader->layout, error) < 0)
		return -1;
	if (io_size(fd, &unclaimed) < 0)
		return error_errno(error, "cannot tell the size");

	reader->streams = calloc(header->stream_count, sizeof(*reader->streams));
	if (!reader->streams)
		return error_no_memory(error);

	for (uint32_t index = 0; index < header->stream_count; index++)
		if (header->streams[index].size && add_stream(reader, index, &unclaimed, error) < 0)
			return -1;
	return 0;
}

void reader_clear(struct event_reader *reader)
{
	for (size_t i = 0; i < reader->stream_count; i++)
		free(reader->streams[i].page);
	free(reader->streams);
	header_clear(&reader->header);
}

static bool comes_before(const struct reader_stream *stream, const struct reader_stream *other)
{
	if (stream->time != other->time)
		return stream->time < other->time;
	return stream->index < other->index;
}

int reader_next(struct event_reader *reader, struct error *error)
{
	struct reader_stream *previous = reader->current;

	reader->current = NULL;
	if (previous && advance_or_drop(reader, previous, error) < 0)
		return -1;

	for (size_t i = 0; i < reader->stream_count; i++)
		if (!reader->current || comes_before(&reader->streams[i], reader->current))
			reader->current = &reader->streams[i];
	return reader->current != NULL;
}
