/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads a part's pages back, plain or compressed: to scan them, or to find where they end. */
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/io.h"
#include "file/part-private.h"
#include "format/bytes.h"
#include "format/chunk.h"

#define RUN_SIZE (256 * KIB)

struct readback {
	const struct part *part;
	const struct stream *stream;
	uint64_t position;
	uint64_t end; /* nothing is read past it */
	struct codec *codec;
	struct buffer packed;
	struct buffer pages; /* those that were last read */
};

static void clear_readback(struct readback *reader)
{
	codec_free(reader->codec);
	buffer_clear(&reader->packed);
	buffer_clear(&reader->pages);
}

static int read_into(const struct readback *reader, uint64_t position, size_t size,
		     struct buffer *out)
{
	buffer_truncate(out, 0);
	errno = ENOMEM;
	if (!buffer_extend(out, size))
		return -1;
	return io_read_at(reader->stream->fd, out->data, size, reader->stream->offset + position);
}

/* Unpacks the chunk that was just passed. Returns 0, and no pages, if it is damaged. */
static int unpack_chunk(struct readback *reader, const struct chunk_head *head)
{
	size_t size = (size_t)round_up(head->size, reader->part->layout.size);

	if (read_into(reader, reader->position - head->packed_size, head->packed_size,
		      &reader->packed) < 0)
		return -1;
	if (!reader->codec)
		reader->codec = codec_new(reader->part->header.storage.compression);

	errno = ENOMEM;
	if (!reader->codec || !buffer_extend(&reader->pages, size))
		return -1;

	memset(reader->pages.data + head->size, 0, size - head->size);
	if (codec_unpack(reader->codec, reader->packed.data, reader->packed.size,
			 reader->pages.data, head->size))
		return 1;

	buffer_truncate(&reader->pages, 0);
	return 0;
}

/* Moves past the next chunk, and if it @unpacks reads its pages. Returns 0 if it is not whole. */
static int next_chunk(struct readback *reader, bool unpacks)
{
	uint64_t start = MAX(reader->position, CHUNK_COUNT_SIZE);
	uint64_t room = subtract_or_zero(reader->end, start);
	struct chunk_head head;

	buffer_truncate(&reader->pages, 0);
	if (room < CHUNK_HEAD_SIZE)
		return 0;
	if (read_into(reader, start, CHUNK_HEAD_SIZE, &reader->packed) < 0)
		return -1;
	if (!chunk_decode_head(reader->packed.data, reader->part->header.big_endian, &head) ||
	    head.packed_size > room - CHUNK_HEAD_SIZE)
		return 0;

	reader->position = start + CHUNK_HEAD_SIZE + head.packed_size;
	return unpacks ? unpack_chunk(reader, &head) : 1;
}

/* Damage is passed over like a malformed page. Without a head, nothing later can be found. */
static int read_chunk(struct readback *reader)
{
	uint64_t start = reader->position;
	uint64_t offset = reader->stream->offset + MAX(start, CHUNK_COUNT_SIZE);
	int found = next_chunk(reader, true);

	if (reader->position == start)
		reader->position = reader->end;
	if (found == 0) {
		progress_lose_count(reader->part->progress);
		progress_warn(reader->part->progress,
			      "the compressed chunk at offset %" PRIu64 " is damaged", offset);
	}
	return found < 0 ? -1 : 0;
}

/* A hole is passed over, since in a damaged file it can be a terabyte long. */
static int read_plain(struct readback *reader, uint64_t until)
{
	const struct stream *stream = reader->stream;
	uint32_t page_size = reader->part->layout.size;
	off_t data = lseek(stream->fd, (off_t)(stream->offset + reader->position), SEEK_DATA);
	size_t size;

	if (data >= 0)
		reader->position =
			MIN(round_down((uint64_t)data - stream->offset, page_size), until);
	else if (errno == ENXIO)
		reader->position = until;

	size = (size_t)MIN(MAX(RUN_SIZE, page_size), until - reader->position);
	if (read_into(reader, reader->position, size, &reader->pages) < 0)
		return -1;

	reader->position += size;
	return 0;
}

int readback_walk(const struct part *part, const struct stream *stream, uint64_t *position,
		  uint64_t end, uint64_t most, page_visit_fn *visit, void *context)
{
	CLEANUP(clear_readback) struct readback reader = { part, stream, *position, .end = end };
	uint64_t size = MIN(subtract_or_zero(end, *position), most);
	uint64_t until = *position + (stream->chunked ? size : round_down(size, part->layout.size));

	while (reader.position < until) {
		if ((stream->chunked ? read_chunk(&reader) : read_plain(&reader, until)) < 0)
			return -1;

		for (size_t at = 0; at < reader.pages.size; at += part->layout.size)
			if (visit(context, &part->layout, (uint8_t *)reader.pages.data + at) < 0)
				return -1;
		*position = reader.position;
	}

	return 0;
}

int readback_last_pages(const struct part *part, const struct stream *stream, page_visit_fn *visit,
			void *context)
{
	CLEANUP(clear_readback) struct readback reader = { part, stream, .end = stream->size };
	uint64_t last = stream->chunked ? 0 : subtract_or_zero(stream->size, part->layout.size);

	while (stream->chunked && next_chunk(&reader, false) > 0 && reader.position < stream->size)
		last = reader.position;
	return readback_walk(part, stream, &last, stream->size, UINT64_MAX, visit, context);
}

static int count_page(void *context, const struct page_layout *layout, const uint8_t *page)
{
	struct cpustat *stat = context;
	struct page_summary summary;

	if (page_summarize(layout, page, &summary))
		stat->events += summary.events;
	return 0;
}

int part_count_events(struct part *part, struct stream *stream, struct error *error)
{
	struct cpustat *stat = &stream->stat;

	if (stat->bytes > stream->size || (!stream->chunked && stat->bytes % part->layout.size))
		stat->bytes = stat->events = 0;
	if (readback_walk(part, stream, &stat->bytes, stream->size, UINT64_MAX, count_page, stat) <
	    0)
		return part_error(part, "read", error);
	return 0;
}

/* Zeros are unwritten blocks, and a timestamp that goes back is a stale one. */
static bool is_later_page(const struct readback *reader, uint64_t *latest)
{
	const struct page_layout *layout = &reader->part->layout;
	struct page_summary summary;

	if (!page_summarize(layout, (uint8_t *)reader->pages.data, &summary) ||
	    summary.timestamp < *latest)
		return false;

	*latest = summary.timestamp;
	return true;
}

static int take_later_pages(struct readback *reader, struct stream *stream)
{
	uint32_t page_size = reader->part->layout.size;
	uint64_t latest = 0;

	for (uint64_t at = subtract_or_zero(stream->size, page_size); at + page_size <= reader->end;
	     at += page_size) {
		if (read_into(reader, at, page_size, &reader->pages) < 0)
			return -1;
		if (!is_later_page(reader, &latest))
			break;
		stream->size = at + page_size;
	}

	return 0;
}

static int take_later_chunks(struct readback *reader, struct stream *stream)
{
	uint64_t latest = 0;
	int found;

	while ((found = next_chunk(reader, true)) > 0 && is_later_page(reader, &latest)) {
		stream->size = reader->position;
		stream->chunks.written++;
	}
	return MIN(found, 0);
}

int readback_take_later(const struct part *part, struct stream *stream, uint64_t room)
{
	CLEANUP(clear_readback) struct readback reader = { part, stream, stream->size, .end = room };

	return stream->chunked ? take_later_chunks(&reader, stream) :
				 take_later_pages(&reader, stream);
}

int readback_chunk_count(const struct part *part, struct stream *stream, uint64_t room)
{
	char count[CHUNK_COUNT_SIZE] = { 0 };

	if (room >= sizeof(count) &&
	    io_read_at(stream->fd, count, sizeof(count), stream->offset) < 0)
		return -1;

	stream->chunks.listed = (uint32_t)bytes_load(count, sizeof(count), part->header.big_endian);
	return 0;
}

int readback_find_chunks(const struct part *part, struct stream *stream, uint64_t end,
			 uint32_t most, bool unpacks)
{
	CLEANUP(clear_readback) struct readback reader = { part, stream, .end = end };
	uint64_t size = 0;
	uint32_t count = 0;

	for (; count < most; count++) {
		int found = next_chunk(&reader, unpacks);

		if (found < 0)
			return -1;
		if (found == 0)
			break;
		size = reader.position;
	}

	stream->size = stream->synced = size;
	stream->chunks.written = stream->chunks.synced = count;
	return 0;
}
