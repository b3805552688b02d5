/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/trace.h"

#include <errno.h>
#include <inttypes.h>

#include "base/io.h"
#include "base/thread.h"
#include "format/bytes.h"
#include "format/chunk.h"

#define FINISH_POLL_MS 10
#define FINISH_TIMEOUT_MS 60000

/* A journal that stays for longer may be a dead recorder's. */
#define REWRITE_TIMEOUT_MS 5000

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

/* Finishing first replaces the header, and with it the size of the names. */
static void note_live_sign(struct trace *trace)
{
	uint64_t names = trace->map.names + header_names_prefix(&trace->header);

	trace->sign.offset = names - sizeof(trace->sign.bytes);
	bytes_store(trace->sign.bytes, trace->map.trailer - names, sizeof(trace->sign.bytes),
		    trace->header.big_endian);
}

static uint32_t page_size_of(const struct trace *trace, const struct header_stream *stream)
{
	return stream->small_page_size ? stream->small_page_size : trace->layout.size;
}

static uint64_t least_size(const struct header_stream *stream)
{
	return stream->chunked ? subtract_or_zero(stream->size, CHUNK_COUNT_SIZE) : stream->size;
}

static int compare_offsets(const void *one, const void *other)
{
	const struct header_stream *first = *(struct header_stream *const *)one;
	const struct header_stream *second = *(struct header_stream *const *)other;

	return compare_numbers(first->offset, second->offset) ?:
								(first > second) - (first < second);
}

static int find_overlaps(struct trace *trace, struct error *error)
{
	const struct header *header = &trace->header;
	struct header_stream **used = calloc(header->stream_count, sizeof(struct header_stream *));
	const struct header_stream *previous = NULL;
	size_t count = 0;

	if (!used)
		return error_no_memory(error);

	for (uint32_t i = 0; i < header->stream_count; i++)
		if (header->streams[i].size)
			used[count++] = &header->streams[i];
	qsort(used, count, sizeof(struct header_stream *), compare_offsets);

	for (size_t i = 0; i < count; i++) {
		if (previous && used[i]->offset - previous->offset < least_size(previous))
			used[i]->overlaps = (uint32_t)(previous - header->streams) + 1;
		else
			previous = used[i];
	}
	free(used);
	return 0;
}

int trace_open(struct trace *trace, int fd, bool brief, struct error *error)
{
	*trace = (struct trace){ .fd = fd };
	if (read_header(trace, brief, error) < 0 ||
	    page_layout_of_file(&trace->header, &trace->layout, error) < 0)
		return -1;

	if (header_is_partial(&trace->header))
		note_live_sign(trace);
	return find_overlaps(trace, error);
}

void trace_clear(struct trace *trace)
{
	header_clear(&trace->header);
}

int trace_read_header(const struct trace *trace, struct header *header, struct error *error)
{
	uint64_t deadline = trace->sign.offset ? monotonic_ms() + REWRITE_TIMEOUT_MS : 0;

	for (;; sleep_ms(FINISH_POLL_MS)) {
		uint64_t before = 0, after = 0;
		struct header_map map;
		int result;

		io_size(trace->fd, &before);
		result = header_read(trace->fd, header, &map, error);
		io_size(trace->fd, &after);
		if (monotonic_ms() >= deadline ||
		    (before == after && !ends_in_journal(trace->fd, after)))
			return result;
		header_clear(header);
	}
}

bool trace_stream_is_cut_off(const struct trace *trace, uint32_t stream)
{
	const struct header_stream *entry = &trace->header.streams[stream];
	uint64_t size = header_is_flyrecs(&trace->header) ? entry->size : least_size(entry);

	return size > subtract_or_zero(trace->size, entry->offset);
}

/* The final header is there, and the gaps and the journal still are too. */
int trace_check_finished(const struct trace *trace, struct error *error)
{
	if (header_is_flyrecs(&trace->header) && !header_is_partial(&trace->header) &&
	    ends_in_journal(trace->fd, trace->size))
		return refuse_for_now(error);
	return 0;
}

int trace_check_whole(const struct trace *trace, struct error *error)
{
	if (trace_check_finished(trace, error) < 0)
		return -1;

	for (uint32_t i = 0; i < trace->header.stream_count; i++)
		if (trace->header.streams[i].overlaps || trace_stream_is_cut_off(trace, i))
			return error_set(
				error,
				"its CPU table has more pages than the file; `flyrec recover` keeps the rest");
	return 0;
}

struct stream_place trace_locate(const struct trace *trace, uint32_t stream)
{
	struct stream_place place = { trace, stream, trace->map.text, trace->layout.size,
				      trace->sign };
	uint64_t room;

	if (stream != TRACE_TEXT) {
		const struct header_stream *entry = &trace->header.streams[stream];

		place.extent =
			(struct header_extent){ entry->offset, entry->overlaps ? 0 : entry->size,
						entry->chunked };
		place.page_size = page_size_of(trace, entry);
	}

	room = subtract_or_zero(trace->size, place.extent.offset);
	if (place.extent.size > room)
		place.extent.size = place.extent.chunked ? room : round_down(room, place.page_size);
	return place;
}

/* The stream keeps its pages and their order, and only its offset changes. */
static bool find_new_place(struct stream_place *place)
{
	CLEANUP(trace_clear) struct trace now;

	if (trace_open(&now, place->trace->fd, true, IGNORE_ERROR) < 0 ||
	    (now.sign.offset && ends_in_journal(now.fd, now.size)) ||
	    trace_check_whole(&now, IGNORE_ERROR) < 0 ||
	    now.header.stream_count != place->trace->header.stream_count)
		return false;

	place->extent.offset = trace_locate(&now, place->stream).extent.offset;
	place->sign = now.sign;
	return true;
}

static bool has_moved(const struct stream_place *place)
{
	uint8_t now[sizeof(place->sign.bytes)];

	return place->sign.offset &&
	       (io_read_at(place->trace->fd, now, sizeof(now), place->sign.offset) < 0 ||
		memcmp(now, place->sign.bytes, sizeof(now)) != 0);
}

int trace_read(struct stream_place *place, uint64_t position, void *out, size_t size,
	       struct error *error)
{
	int fd = place->trace->fd,
	    result = io_read_at(fd, out, size, place->extent.offset + position);
	uint64_t deadline = place->sign.offset ? monotonic_ms() + FINISH_TIMEOUT_MS : 0;

	while (has_moved(place)) {
		if (monotonic_ms() >= deadline)
			return error_set(error, "it changed while it was being read");
		if (find_new_place(place))
			result = io_read_at(fd, out, size, place->extent.offset + position);
		else
			sleep_ms(FINISH_POLL_MS);
	}

	if (result < 0)
		return error_errno(error, "cannot read offset %" PRIu64,
				   place->extent.offset + position);
	return 0;
}
