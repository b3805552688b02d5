/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/page-reader.h"

#include <inttypes.h>

#include "format/bytes.h"
#include "format/chunk.h"

/* What the readers of all streams read ahead, together and each. */
#define TOTAL_READ_AHEAD (8 * MIB)
#define LONGEST_RUN (128 * KIB)

/* For all streams together, since a small file can list a large chunk for each of thousands. */
#define MOST_MEMORY (512 * MIB)

void unpacker_clear(struct unpacker *unpacker)
{
	codec_free(unpacker->codec);
	buffer_clear(&unpacker->packed);
	*unpacker = (struct unpacker){ 0 };
}

static const struct header *header_of(const struct page_reader *reader)
{
	return &reader->place.trace->header;
}

void page_reader_open(struct page_reader *reader, const struct trace *trace, uint32_t stream,
		      struct unpacker *unpacker)
{
	*reader = (struct page_reader){ trace_locate(trace, stream), .unpacker = unpacker };
}

void page_reader_close(struct page_reader *reader)
{
	if (reader->unpacker)
		reader->unpacker->memory = subtract_or_zero(
			reader->unpacker->memory, reader->run.capacity + reader->padded.capacity);
	buffer_clear(&reader->run);
	buffer_clear(&reader->chunks);
	buffer_clear(&reader->padded);
	*reader = (struct page_reader){ 0 };
}

static int resize(struct page_reader *reader, struct buffer *buffer, size_t size,
		  struct error *error)
{
	size_t before = buffer->capacity;

	buffer_truncate(buffer, 0);
	if (!buffer_extend(buffer, size))
		return error_no_memory(error);

	reader->unpacker->memory += buffer->capacity - before;
	if (reader->unpacker->memory > MOST_MEMORY)
		return error_set(error, "its CPUs' chunks unpack to more than 512 MiB at a time");
	return 0;
}

static int report_damage(struct page_reader *reader, uint64_t position, const char *damage,
			 struct error *error)
{
	reader->damage = damage;
	return error_set(error, "%s at offset %" PRIu64, damage,
			 reader->place.extent.offset + position);
}

const char *page_reader_damage(const struct page_reader *reader)
{
	return reader->damage;
}

static int read_chunk_count(struct page_reader *reader, struct error *error)
{
	uint8_t count[CHUNK_COUNT_SIZE];

	if (reader->position || reader->place.extent.size < sizeof(count))
		return 0;
	if (trace_read(&reader->place, 0, count, sizeof(count), error) < 0)
		return -1;

	reader->chunk_count = bytes_load(count, sizeof(count), header_of(reader)->big_endian);
	reader->position = sizeof(count);
	return 0;
}

/* A partial file's count may be a checkpoint ahead of the table that was read. */
static bool has_chunk(const struct page_reader *reader, uint64_t index, uint64_t position)
{
	return index < reader->chunk_count &&
	       (position < reader->place.extent.size || !reader->place.trace->sign.offset);
}

static int read_chunk_head(struct page_reader *reader, uint64_t position, struct chunk_head *head,
			   struct error *error)
{
	uint64_t room = subtract_or_zero(reader->place.extent.size, position);
	uint8_t bytes[CHUNK_HEAD_SIZE];

	if (room < sizeof(bytes))
		return report_damage(reader, position, "a chunk is missing", error);
	if (trace_read(&reader->place, position, bytes, sizeof(bytes), error) < 0)
		return -1;
	if (!chunk_decode_head(bytes, header_of(reader)->big_endian, head))
		return report_damage(reader, position,
				     "a chunk is empty or unpacks to more than 16 MiB", error);
	if (head->packed_size > room - sizeof(bytes))
		return report_damage(reader, position, "a chunk is cut short", error);
	return 0;
}

static int unpack_chunk(struct page_reader *reader, struct chunk_head head, struct error *error)
{
	struct unpacker *unpacker = reader->unpacker;
	struct buffer *packed = &unpacker->packed;

	if (!unpacker->codec || unpacker->compression != header_of(reader)->storage.compression) {
		codec_free(unpacker->codec);
		unpacker->compression = header_of(reader)->storage.compression;
		unpacker->codec = codec_new(unpacker->compression);
	}

	buffer_truncate(packed, 0);
	if (!unpacker->codec || !buffer_extend(packed, head.packed_size))
		return error_no_memory(error);
	if (resize(reader, &reader->run, head.size, error) < 0 ||
	    trace_read(&reader->place, reader->position + CHUNK_HEAD_SIZE, packed->data,
		       packed->size, error) < 0)
		return -1;
	if (!codec_unpack(unpacker->codec, packed->data, packed->size, reader->run.data, head.size))
		return report_damage(reader, reader->position, "a compressed chunk is damaged",
				     error);
	return 0;
}

static int read_chunk(struct page_reader *reader, struct error *error)
{
	struct chunk_head head = { 0 };

	if (read_chunk_count(reader, error) < 0)
		return -1;

	reader->run_position = reader->position;
	if (!has_chunk(reader, reader->next_chunk, reader->position))
		return 0;
	if (read_chunk_head(reader, reader->position, &head, error) < 0 ||
	    unpack_chunk(reader, head, error) < 0)
		return -1;

	reader->position += CHUNK_HEAD_SIZE + head.packed_size;
	reader->next_chunk++;
	return 1;
}

/* The first run is one page, which is all that a probe wants. Each later one is twice as long. */
static int read_plain(struct page_reader *reader, struct error *error)
{
	uint64_t longest = MIN(TOTAL_READ_AHEAD / header_of(reader)->stream_count, LONGEST_RUN);
	uint64_t size = round_down(MIN(2 * reader->run.size, longest), reader->place.page_size);

	size = MIN(MAX(size, reader->place.page_size),
		   reader->place.extent.size - reader->position);
	if (!size)
		return 0;
	if (resize(reader, &reader->run, (size_t)size, error) < 0 ||
	    trace_read(&reader->place, reader->position, reader->run.data, (size_t)size, error) < 0)
		return -1;

	reader->run_position = reader->position;
	reader->position += size;
	return 1;
}

static int read_run(struct page_reader *reader, struct error *error)
{
	int found;

	reader->damage = NULL;
	reader->taken = 0;
	found = (reader->place.extent.chunked ? read_chunk : read_plain)(reader, error);
	if (found <= 0)
		buffer_truncate(&reader->run, 0);
	return found;
}

int page_reader_next(struct page_reader *reader, const uint8_t **page, struct error *error)
{
	size_t whole = reader->place.trace->layout.size, size;
	int found = reader->taken < reader->run.size ? 1 : read_run(reader, error);

	if (found <= 0)
		return found;

	*page = (const uint8_t *)reader->run.data + reader->taken;
	size = MIN(reader->run.size - reader->taken, reader->place.page_size);
	reader->taken += reader->place.page_size;
	if (size == whole)
		return 1;

	/* Some writers save a last page without its unused tail, or buffers of several page sizes.
	 */
	if (resize(reader, &reader->padded, whole, error) < 0)
		return -1;
	memset(mempcpy(reader->padded.data, *page, size), 0, whole - size);
	*page = (const uint8_t *)reader->padded.data;
	return 1;
}

uint64_t page_reader_offset(const struct page_reader *reader, uint32_t position)
{
	uint64_t run = reader->place.extent.offset + reader->run_position;

	if (reader->place.extent.chunked)
		return run;
	return run + reader->taken - reader->place.page_size + position;
}

uint64_t page_reader_progress(const struct page_reader *reader)
{
	return reader->position;
}

/* It stops before a damaged chunk, which is an error only for whoever reads that far. */
static int list_chunks(struct page_reader *reader, struct error *error)
{
	uint64_t position = CHUNK_COUNT_SIZE;
	struct chunk_head head = { 0 };

	reader->damage = NULL;
	if (read_chunk_count(reader, error) < 0)
		return -1;

	for (uint64_t index = 0; has_chunk(reader, index, position); index++) {
		if (read_chunk_head(reader, position, &head, error) < 0)
			return reader->damage ? 0 : -1;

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
	if (!reader->place.extent.chunked)
		reader->position = unit * reader->place.page_size;
	else if (reader->chunks.size)
		memcpy(&reader->position, reader->chunks.data + unit * sizeof(uint64_t),
		       sizeof(uint64_t));
}

/* Blank or damaged units count as late. So a seek may stop early, and never passes an event. */
static int begins_before(struct page_reader *reader, uint64_t unit, uint64_t time,
			 struct error *error)
{
	struct page_cursor cursor;
	const uint8_t *page;
	int found;

	go_to(reader, unit);
	found = page_reader_next(reader, &page, error);
	if (found <= 0)
		return found < 0 && !reader->damage ? -1 : 0;

	page_open(&cursor, &reader->place.trace->layout, page);
	return page_next_event(&cursor) &&
	       header_common_time(header_of(reader), reader->place.stream, cursor.timestamp) < time;
}

int page_reader_seek(struct page_reader *reader, uint64_t time, struct error *error)
{
	uint32_t page_size = reader->place.page_size;
	uint64_t low = 0, high = round_up(reader->place.extent.size, page_size) / page_size;

	if (reader->place.extent.chunked) {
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

int page_reader_read_text(const struct trace *trace, struct buffer *out, struct error *error)
{
	CLEANUP(unpacker_clear) struct unpacker unpacker = { 0 };
	CLEANUP(page_reader_close) struct page_reader reader;
	int found;

	page_reader_open(&reader, trace, TRACE_TEXT, &unpacker);
	if (reader.place.extent.size < trace->map.text.size)
		return error_set(error, "its latency trace is cut short");

	while ((found = read_run(&reader, error)) > 0) {
		buffer_add(out, reader.run.data, reader.run.size);
		if (out->size > HEADER_MAX_SIZE)
			return error_set(error, "its latency trace is longer than 256 MiB");
	}
	return found == 0 && out->failed ? error_no_memory(error) : found;
}
