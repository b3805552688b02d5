/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/trace.h"

#include <errno.h>
#include <inttypes.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "format/bytes.h"

/* For all streams together, since a small file can list a large chunk for each of thousands. */
#define MOST_UNPACKED_MEMORY (512 * MIB)

#define FINISH_POLL_MS 10
#define FINISH_TIMEOUT_MS 60000

/* A latency trace's text is read like one more stream. */
#define TEXT_STREAM UINT32_MAX

/* Finishing first replaces the header, and with it the size of the names. */
static int read_live_sign(const struct trace *trace, uint8_t sign[8])
{
	return io_read_at(trace->fd, sign, 8,
			  trace->map.names + header_names_prefix(&trace->header) - 8);
}

static bool ends_in_journal(int fd, uint64_t size)
{
	char footer[sizeof(HEADER_JOURNAL_MAGIC)];

	return io_read_at(fd, footer, sizeof(footer),
			  subtract_or_zero(size, HEADER_JOURNAL_FOOTER_SIZE)) == 0 &&
	       memcmp(footer, HEADER_JOURNAL_MAGIC, sizeof(footer)) == 0;
}

static int refuse_for_now(struct error *error)
{
	return error_with_code(error, EAGAIN,
			       "it is being completed, or `flyrec recover` has yet to");
}

/* A recorder may be writing the header anew, which it does only while the file has a journal. */
static int read_header(struct trace *trace, bool brief, struct error *error)
{
	for (int tries = 1;; tries++) {
		int result = (brief ? header_read_brief : header_read)(trace->fd, &trace->header,
								       &trace->map, error);

		if (io_size(trace->fd, &trace->size) < 0)
			return error_errno(error, "cannot tell the size");
		if (result < 0 && ends_in_journal(trace->fd, trace->size))
			return refuse_for_now(error);
		if (result == 0 || error->code || tries == 2 || trace->size < HEADER_MAX_SIZE)
			return result;
		header_clear(&trace->header);
	}
}

int trace_open(struct trace *trace, int fd, bool brief, struct error *error)
{
	*trace = (struct trace){ .fd = fd };
	if (read_header(trace, brief, error) < 0 ||
	    page_layout_of_file(&trace->header, &trace->layout, error) < 0)
		return -1;
	if (!header_is_partial(&trace->header))
		return 0;

	trace->is_live = true;
	bytes_store(trace->live_sign,
		    trace->map.trailer - trace->map.names - header_names_prefix(&trace->header),
		    sizeof(trace->live_sign), trace->header.big_endian);
	return 0;
}

void trace_clear(struct trace *trace)
{
	header_clear(&trace->header);
	codec_free(trace->codec);
	trace->codec = NULL;
	buffer_clear(&trace->packed);
}

/* The final header is there, and the gaps and the journal still are too. */
static bool is_being_finished(const struct trace *trace)
{
	const struct header *header = &trace->header;

	return !header_is_partial(header) && text_starts_with(header->version, PACKAGE_NAME " ") &&
	       ends_in_journal(trace->fd, trace->size);
}

/* Also bounds the work: no table can make a reader take more bytes than the file has. */
int trace_check_whole(const struct trace *trace, struct error *error)
{
	uint64_t unclaimed = trace->size;

	if (is_being_finished(trace))
		return refuse_for_now(error);

	for (uint32_t i = 0; i < trace->header.stream_count; i++) {
		const struct header_stream *stream = &trace->header.streams[i];
		uint64_t claim =
			stream->chunked ? stream->size : MAX(stream->size, trace->layout.size);

		if (!stream->size)
			continue;
		if (claim > unclaimed ||
		    stream->size > subtract_or_zero(trace->size, stream->offset))
			return error_set(
				error,
				"its CPU table has more pages than the file; `flyrec recover` keeps the rest");
		unclaimed -= claim;
	}

	return 0;
}

/* Each stream keeps its pages and their order, and only its offset changes. */
static bool adopt_new_offsets(struct trace *trace)
{
	CLEANUP(trace_clear) struct trace now;

	if (trace_open(&now, trace->fd, true, IGNORE_ERROR) < 0 ||
	    (now.is_live && ends_in_journal(now.fd, now.size)) ||
	    trace_check_whole(&now, IGNORE_ERROR) < 0 ||
	    now.header.stream_count != trace->header.stream_count)
		return false;

	for (uint32_t i = 0; i < trace->header.stream_count; i++)
		trace->header.streams[i].offset = now.header.streams[i].offset;
	trace->is_live = now.is_live;
	trace->map.names = now.map.names;
	memcpy(trace->live_sign, now.live_sign, sizeof(now.live_sign));
	return true;
}

static bool has_moved(const struct trace *trace)
{
	uint8_t sign[sizeof(trace->live_sign)];

	return trace->is_live && (read_live_sign(trace, sign) < 0 ||
				  memcmp(sign, trace->live_sign, sizeof(sign)) != 0);
}

static uint64_t offset_of(const struct trace *trace, uint32_t stream, uint64_t position)
{
	return position + (stream == TEXT_STREAM ? trace->map.text.offset :
						   trace->header.streams[stream].offset);
}

int trace_read(struct trace *trace, uint32_t stream, uint64_t position, void *out, size_t size,
	       struct error *error)
{
	int result = io_read_at(trace->fd, out, size, offset_of(trace, stream, position));

	while (has_moved(trace)) {
		uint64_t deadline = monotonic_ms() + FINISH_TIMEOUT_MS;

		while (!adopt_new_offsets(trace)) {
			if (monotonic_ms() >= deadline)
				return error_set(error, "it changed while it was being read");
			sleep_ms(FINISH_POLL_MS);
		}
		result = io_read_at(trace->fd, out, size, offset_of(trace, stream, position));
	}

	if (result < 0)
		return error_errno(error, "cannot read offset %" PRIu64,
				   offset_of(trace, stream, position));
	return 0;
}

static int report_damage(const struct trace *trace, uint32_t stream, uint64_t position,
			 const char *cause, struct error *error)
{
	return error_with_code(error, EBADMSG, "%s at offset %" PRIu64, cause,
			       offset_of(trace, stream, position));
}

int trace_read_chunk_head(struct trace *trace, uint32_t stream, uint64_t position,
			  struct chunk_head *head, struct error *error)
{
	uint64_t size =
		stream == TEXT_STREAM ? trace->map.text.size : trace->header.streams[stream].size;
	uint64_t room = MIN(subtract_or_zero(size, position),
			    subtract_or_zero(trace->size, offset_of(trace, stream, position)));
	uint8_t bytes[CHUNK_HEAD_SIZE];

	if (room < sizeof(bytes))
		return report_damage(trace, stream, position, "a chunk is missing", error);
	if (trace_read(trace, stream, position, bytes, sizeof(bytes), error) < 0)
		return -1;
	if (!chunk_decode_head(bytes, trace->header.big_endian, head))
		return report_damage(trace, stream, position,
				     "a chunk is empty or unpacks to more than 16 MiB", error);
	if (head->packed_size > room - sizeof(bytes))
		return report_damage(trace, stream, position, "a chunk is cut short", error);
	return 0;
}

int trace_unpack_chunk(struct trace *trace, uint32_t stream, uint64_t position,
		       const struct chunk_head *head, struct buffer *out, struct error *error)
{
	size_t before = out->capacity;

	if (!trace->codec)
		trace->codec = codec_new(trace->header.storage.compression);
	buffer_truncate(&trace->packed, 0);
	buffer_truncate(out, 0);
	buffer_extend(out, head->size);
	trace->unpacked_memory += out->capacity - before;
	if (trace->unpacked_memory > MOST_UNPACKED_MEMORY)
		return error_set(error, "its CPUs' chunks unpack to more than 512 MiB at a time");
	if (!trace->codec || out->failed || !buffer_extend(&trace->packed, head->packed_size))
		return error_no_memory(error);

	if (trace_read(trace, stream, position + CHUNK_HEAD_SIZE, trace->packed.data,
		       head->packed_size, error) < 0)
		return -1;
	if (!codec_unpack(trace->codec, trace->packed.data, head->packed_size, out->data,
			  out->size))
		return report_damage(trace, stream, position, "a compressed chunk is damaged",
				     error);
	return 0;
}

/* A series can have thousands of files, so an idle one holds nothing. */
void trace_release_chunk(struct trace *trace, struct buffer *out)
{
	trace->unpacked_memory = subtract_or_zero(trace->unpacked_memory, out->capacity);
	buffer_clear(out);
	if (trace->unpacked_memory)
		return;

	codec_free(trace->codec);
	trace->codec = NULL;
	buffer_clear(&trace->packed);
}

static int unpack_text(struct trace *trace, struct buffer *chunk, struct buffer *out,
		       struct error *error)
{
	uint64_t position = CHUNK_COUNT_SIZE;
	uint8_t count[CHUNK_COUNT_SIZE];
	struct chunk_head head = { 0 };

	if (trace_read(trace, TEXT_STREAM, 0, count, sizeof(count), error) < 0)
		return -1;

	for (uint64_t left = bytes_load(count, sizeof(count), trace->header.big_endian);
	     left && out->size <= HEADER_MAX_SIZE; left--) {
		if (trace_read_chunk_head(trace, TEXT_STREAM, position, &head, error) < 0 ||
		    trace_unpack_chunk(trace, TEXT_STREAM, position, &head, chunk, error) < 0)
			return -1;
		buffer_add(out, chunk->data, chunk->size);
		position += CHUNK_HEAD_SIZE + head.packed_size;
	}
	return 0;
}

int trace_read_text(struct trace *trace, struct buffer *out, struct error *error)
{
	const struct header_extent *text = &trace->map.text;
	struct buffer chunk = { 0 };
	int result = 0;

	if (text->chunked)
		result = unpack_text(trace, &chunk, out, error);
	else if (text->size <= HEADER_MAX_SIZE && buffer_extend(out, (size_t)text->size))
		result = trace_read(trace, TEXT_STREAM, 0, out->data + out->size - text->size,
				    (size_t)text->size, error);
	trace_release_chunk(trace, &chunk);

	if (result == 0 && MAX(text->size, out->size) > HEADER_MAX_SIZE)
		return error_set(error, "its latency trace is longer than 256 MiB");
	return result == 0 && out->failed ? error_no_memory(error) : result;
}
