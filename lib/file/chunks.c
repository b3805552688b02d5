/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Writes a ring's compressed pages: a count, the chunks, and zeros up to the next page. Readers go
 * by the count, so it only ever covers chunks that are synced.
 */
#include <errno.h>

#include "base/io.h"
#include "file/part-private.h"
#include "format/bytes.h"
#include "format/chunk.h"

uint64_t chunks_size_with(const struct stream *stream, const struct buffer *chunk)
{
	return MAX(stream->size, CHUNK_COUNT_SIZE) + chunk->size;
}

/* The zeros are written: a hole among the chunks would be mistaken for a torn collapse. */
int chunks_append(const struct part *part, struct stream *stream, struct buffer *chunk)
{
	uint64_t size = chunks_size_with(stream, chunk), start = size - chunk->size;

	buffer_fill(chunk, 0, (size_t)(round_up(size, part->layout.size) - size));
	if (chunk->failed)
		return io_fail(ENOMEM);
	if (io_write_at(stream->fd, chunk->data, chunk->size, stream->offset + start) < 0)
		return -1;

	stream->size = size;
	stream->chunks.written++;
	return 0;
}

int chunks_mend_padding(const struct part *part, const struct stream *stream)
{
	CLEANUP(buffer_clear) struct buffer zeros = { 0 };

	buffer_fill(&zeros, 0, (size_t)(stream_footprint(part, stream) - stream->size));
	errno = ENOMEM;
	if (zeros.failed)
		return -1;
	return io_write_at(stream->fd, zeros.data, zeros.size, stream->offset + stream->size);
}

int chunks_write_count(const struct part *part, struct stream *stream, uint32_t count)
{
	char bytes[CHUNK_COUNT_SIZE];

	bytes_store(bytes, count, sizeof(bytes), part->header.big_endian);
	if (io_write_at(stream->fd, bytes, sizeof(bytes), stream->offset) < 0)
		return -1;

	stream->chunks.listed = count;
	return 0;
}

int chunks_list_synced(struct part *part)
{
	int changed = 0;

	for (uint32_t index = 0; index < part->header.stream_count; index++) {
		struct stream *stream = &part->streams[index];

		if (!stream->synced || stream->chunks.listed == stream->chunks.synced)
			continue;
		if (chunks_write_count(part, stream, stream->chunks.synced) < 0)
			return -1;
		changed = 1;
	}

	return changed;
}
