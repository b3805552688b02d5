/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/page-reader.h"

#include <errno.h>

#include "format/bytes.h"

/* What the readers of all streams read ahead, together and each. */
#define TOTAL_READ_AHEAD (8 * MIB)
#define LONGEST_RUN (128 * KIB)

static const struct header_stream *entry_of(const struct page_reader *reader)
{
	return &reader->trace->header.streams[reader->stream];
}

void page_reader_open(struct page_reader *reader, struct trace *trace, uint32_t stream)
{
	const struct header_stream *entry = &trace->header.streams[stream];
	uint64_t room = subtract_or_zero(trace->size, entry->offset);

	*reader = (struct page_reader){ trace, stream, .end = MIN(entry->size, room) };
	if (entry->size > room && !entry->chunked)
		reader->end = round_down(room, trace->layout.size);
}

void page_reader_close(struct page_reader *reader)
{
	if (reader->trace && entry_of(reader)->chunked)
		trace_release_chunk(reader->trace, &reader->run);
	buffer_clear(&reader->run);
	buffer_clear(&reader->chunks);
	free(reader->short_page);
	*reader = (struct page_reader){ 0 };
}

static int read_chunk_count(struct page_reader *reader, struct error *error)
{
	uint8_t count[CHUNK_COUNT_SIZE];

	if (reader->position || reader->end < sizeof(count))
		return 0;
	if (trace_read(reader->trace, reader->stream, 0, count, sizeof(count), error) < 0)
		return -1;

	reader->chunk_count = bytes_load(count, sizeof(count), reader->trace->header.big_endian);
	reader->position = sizeof(count);
	return 0;
}

/* A partial file's count may be a checkpoint ahead of the table that was read. */
static bool has_chunk(const struct page_reader *reader, uint64_t index, uint64_t position)
{
	return index < reader->chunk_count &&
	       (position < entry_of(reader)->size || !header_is_partial(&reader->trace->header));
}

static int read_chunk(struct page_reader *reader, struct error *error)
{
	struct chunk_head head;

	if (read_chunk_count(reader, error) < 0)
		return -1;

	reader->run_position = reader->position;
	if (!has_chunk(reader, reader->next_chunk, reader->position))
		return 0;
	if (trace_read_chunk_head(reader->trace, reader->stream, reader->position, &head, error) <
		    0 ||
	    trace_unpack_chunk(reader->trace, reader->stream, reader->position, &head, &reader->run,
			       error) < 0)
		return -1;

	reader->position += CHUNK_HEAD_SIZE + head.packed_size;
	reader->next_chunk++;
	return 1;
}

static int read_plain(struct page_reader *reader, uint64_t most, struct error *error)
{
	size_t size = (size_t)MIN(reader->end - reader->position, most);

	if (!size)
		return 0;
	if (!buffer_extend(&reader->run, size))
		return error_no_memory(error);
	if (trace_read(reader->trace, reader->stream, reader->position, reader->run.data, size,
		       error) < 0)
		return -1;

	reader->run_position = reader->position;
	reader->position += size;
	return 1;
}

/* The first run is one page, which is all that a probe wants. Each later one is twice as long. */
static int read_run(struct page_reader *reader, struct error *error)
{
	const struct trace *trace = reader->trace;
	uint64_t longest = MIN(TOTAL_READ_AHEAD / trace->header.stream_count, LONGEST_RUN);
	uint64_t size = round_down(MIN(2 * reader->run.size, longest), trace->layout.size);
	int found;

	buffer_truncate(&reader->run, 0);
	reader->taken = 0;
	found = entry_of(reader)->chunked ?
			read_chunk(reader, error) :
			read_plain(reader, MAX(size, trace->layout.size), error);
	if (found < 0)
		buffer_truncate(&reader->run, 0);
	return found;
}

int page_reader_next(struct page_reader *reader, const uint8_t **page, struct error *error)
{
	size_t page_size = reader->trace->layout.size, left;
	int found = reader->taken < reader->run.size ? 1 : read_run(reader, error);

	if (found <= 0)
		return found;

	*page = (const uint8_t *)reader->run.data + reader->taken;
	left = reader->run.size - reader->taken;
	reader->taken += page_size;
	if (left >= page_size)
		return 1;

	/* Some writers save a last page without its unused tail. */
	free(reader->short_page);
	reader->short_page = calloc(1, page_size);
	if (!reader->short_page)
		return error_no_memory(error);
	*page = memcpy(reader->short_page, *page, left);
	return 1;
}

uint64_t page_reader_offset(const struct page_reader *reader, uint32_t position)
{
	uint64_t run = entry_of(reader)->offset + reader->run_position;

	if (entry_of(reader)->chunked)
		return run;
	return run + reader->taken - reader->trace->layout.size + position;
}

uint64_t page_reader_progress(const struct page_reader *reader)
{
	return reader->position;
}

/* It stops before a damaged chunk, which is an error only for whoever reads that far. */
static int list_chunks(struct page_reader *reader, struct error *error)
{
	uint64_t position = CHUNK_COUNT_SIZE;
	struct chunk_head head;

	if (read_chunk_count(reader, error) < 0)
		return -1;

	for (uint64_t index = 0; has_chunk(reader, index, position); index++) {
		if (trace_read_chunk_head(reader->trace, reader->stream, position, &head, error) <
		    0)
			return error->code == EBADMSG ? 0 : -1;

		buffer_add(&reader->chunks, &position, sizeof(position));
		if (reader->chunks.failed)
			return error_no_memory(error);
		position += CHUNK_HEAD_SIZE + head.packed_size;
	}

	return 0;
}

/* A unit is a chunk, or a page of a stream without chunks. */
static void go_to(struct page_reader *reader, uint64_t unit)
{
	buffer_truncate(&reader->run, 0);
	reader->taken = 0;
	reader->next_chunk = unit;
	if (!entry_of(reader)->chunked)
		reader->position = unit * reader->trace->layout.size;
	else if (reader->chunks.size)
		memcpy(&reader->position, reader->chunks.data + unit * sizeof(uint64_t),
		       sizeof(uint64_t));
}

/* Blank or damaged units count as late. So a seek may stop early, and never passes an event. */
static int begins_before(struct page_reader *reader, uint64_t unit, uint64_t time,
			 struct error *error)
{
	const struct trace *trace = reader->trace;
	struct page_cursor cursor;
	const uint8_t *page;
	int found;

	go_to(reader, unit);
	found = page_reader_next(reader, &page, error);
	if (found <= 0)
		return found < 0 && error->code != EBADMSG ? -1 : 0;

	page_open(&cursor, &trace->layout, page);
	return page_next_event(&cursor) &&
	       header_common_time(&trace->header, reader->stream, cursor.timestamp) < time;
}

int page_reader_seek(struct page_reader *reader, uint64_t time, struct error *error)
{
	uint32_t page_size = reader->trace->layout.size;
	uint64_t low = 0, high = round_up(reader->end, page_size) / page_size;

	if (entry_of(reader)->chunked) {
		if (!reader->chunks.size && list_chunks(reader, error) < 0)
			return -1;
		high = reader->chunks.size / sizeof(uint64_t);
	}

	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;
		int early = begins_before(reader, middle, time, error);

		if (early < 0)
			return -1;
		*(early ? &low : &high) = middle;
	}

	go_to(reader, low);
	return 0;
}
