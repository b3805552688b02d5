/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream/held-dump.h"

#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "kernel/memory.h"

/* Pages seldom compress better than this. */
#define BEST_COMPRESSION 32

struct held_stream {
	size_t to_skip; /* pages */
	size_t to_hold;
	uint8_t *bytes;
	size_t page_size;
	uint64_t skipped_events;
	uint64_t marked_lost; /* by the held pages after the first */
};

struct held_dump {
	struct page_layout layout;
	uint64_t max_size;
	uint32_t stream_count;
	struct held_stream *streams;
	struct dump_pages *runs;
};

static uint64_t count_announced(const struct held_dump *dump, const struct received_stream *stream)
{
	return MIN(stream->announced / dump->layout.size, UINT32_MAX);
}

static const uint8_t *fetch_page(const void *source, size_t index)
{
	const struct held_stream *stream = source;

	return stream->bytes + index * stream->page_size;
}

/* As in a local dump that does not fit, each ring keeps the same share of its pages. */
static int make_room(struct held_dump *dump, const struct received_stream *streams, bool compresses)
{
	uint64_t factor = compresses ? BEST_COMPRESSION : 1;
	uint64_t memory = MIN(dump->max_size, memory_to_spare() / 2 / factor) * factor;
	uint64_t fitting = MIN(memory / dump->layout.size, UINT32_MAX), total = 0;

	for (uint32_t index = 0; index < dump->stream_count; index++)
		total += count_announced(dump, &streams[index]);

	for (uint32_t index = 0; index < dump->stream_count; index++) {
		struct held_stream *stream = &dump->streams[index];
		uint64_t count = count_announced(dump, &streams[index]);
		uint64_t share = total > fitting ? MAX(count * fitting / total, 1) : count;

		stream->to_hold = (size_t)MIN(share, count);
		stream->to_skip = (size_t)count - stream->to_hold;
		stream->page_size = dump->layout.size;
		stream->bytes = calloc(stream->to_hold + 1, dump->layout.size);
		dump->runs[index] = (struct dump_pages){ .fetch = fetch_page, .source = stream };
		if (!stream->bytes)
			return -1;
	}
	return 0;
}

struct held_dump *held_dump_new(const struct header *description, struct page_layout layout,
				const struct received_stream *streams, uint64_t max_size,
				struct error *error)
{
	struct held_dump *dump = alloc_zeroed(sizeof(*dump), error);
	uint32_t count = description->stream_count;

	if (!dump)
		return NULL;

	*dump = (struct held_dump){ layout, max_size, count, calloc(count, sizeof(*dump->streams)),
				    calloc(count, sizeof(*dump->runs)) };
	if (dump->streams && dump->runs &&
	    make_room(dump, streams, description->storage.compression) == 0)
		return dump;

	error_no_memory(error);
	held_dump_free(dump);
	return NULL;
}

void held_dump_free(struct held_dump *dump)
{
	if (!dump)
		return;

	for (uint32_t index = 0; dump->streams && index < dump->stream_count; index++)
		free(dump->streams[index].bytes);
	free(dump->streams);
	free(dump->runs);
	free(dump);
}

static bool add_page(struct held_dump *dump, uint32_t index, const uint8_t *page)
{
	struct held_stream *stream = &dump->streams[index];
	size_t held = dump->runs[index].count;
	struct page_summary summary;
	struct page_cursor cursor;

	if (stream->to_skip) {
		page_summarize(&dump->layout, page, &summary);
		stream->skipped_events += summary.events;
		stream->to_skip--;
		return true;
	}
	if (held == stream->to_hold)
		return false;

	page_open(&cursor, &dump->layout, page);
	if (held && cursor.follows_loss)
		stream->marked_lost += MAX(cursor.lost, 1);
	memcpy(stream->bytes + held * stream->page_size, page, stream->page_size);
	dump->runs[index].count++;
	return true;
}

int held_dump_add(struct held_dump *dump, uint32_t stream, const uint8_t *pages, size_t size,
		  struct error *error)
{
	for (size_t at = 0; at < size; at += dump->layout.size)
		if (!add_page(dump, stream, pages + at))
			return error_set(error, "a dump has more pages than its sender announced");
	return 0;
}

const struct dump_pages *held_dump_pages(const struct held_dump *dump)
{
	return dump->runs;
}

/* The sender has counted the losses that the pages mark, and writing them counts those again. */
static bool settle_counts(const struct held_dump *dump, struct checkpoint *counts)
{
	bool has_skipped = false;

	for (uint32_t index = 0; index < dump->stream_count; index++) {
		const struct held_stream *stream = &dump->streams[index];
		struct tally *tally = &counts->tallies[index];

		tally->lost =
			subtract_or_zero(tally->lost, stream->marked_lost) + stream->skipped_events;
		tally->wrapped |= stream->skipped_events > 0;
		has_skipped |= stream->skipped_events > 0;
	}
	return has_skipped;
}

int held_dump_write(const struct held_dump *dump, struct part *part, struct checkpoint *counts,
		    struct progress *result, struct error *error)
{
	bool has_skipped = settle_counts(dump, counts);
	uint64_t header_size;

	if (part_measure_dump(part, error) < 0)
		return -1;

	header_size = part_dump_size(part) - part_data_size(part);
	if (header_size >= dump->max_size)
		return error_usage(error,
				   "max-size leaves no room after the header of %s; raise it, or "
				   "use --kallsyms none",
				   units_size(header_size).text);

	if (has_skipped || part_dump_size(part) > dump->max_size)
		progress_end(result, END_MAX_SIZE, NULL);
	return part_write_dump(part, counts, true, error);
}
