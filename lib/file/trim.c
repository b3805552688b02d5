/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads a file's pages back, to keep only the task names and the symbols that its events need. */
#include <fcntl.h>

#include "file/part-private.h"
#include "format/symbols.h"
#include "kernel/tasks.h"

/* The new task names that justify a short scan, and those that justify a scan of any length. */
#define SOME_NAMES 4096
#define MANY_NAMES 65536
#define SHORT_SCAN (32 * MIB)

/* At the finish, a scan may read this many times the bytes that it could save. */
#define SCAN_FACTOR 64

/* In a series, a file whose pages are at most this many times its symbols keeps only used ones. */
#define SMALL_FILE_FACTOR 2

/* A compressed byte takes about as long to scan as this many plain ones. */
#define PACKED_COST 8

/* As readback_walk(), and leaves nothing in the page cache. */
static int walk_pages(const struct part *part, const struct stream *stream, uint64_t *position,
		      uint64_t end, uint64_t most, page_visit_fn *visit, void *context)
{
	uint64_t start = *position;

	if (readback_walk(part, stream, position, end, most, visit, context) < 0)
		return -1;
	if (*position > start && !part->keeps_cache)
		posix_fadvise(stream->fd, (off_t)(stream->offset + start),
			      (off_t)(*position - start), POSIX_FADV_DONTNEED);
	return 0;
}

static uint64_t cost_of_a_byte(const struct part *part)
{
	return part->header.storage.compression ? PACKED_COST : 1;
}

static int count_pids(void *pids, const struct page_layout *layout, const uint8_t *page)
{
	return MIN(page_count_pids(layout, page, pids), 0);
}

static uint64_t unscanned_size(const struct part *part)
{
	uint64_t size = 0;

	for (uint32_t index = 0; index < part->header.stream_count; index++)
		size += subtract_or_zero(part->streams[index].synced, part->streams[index].scanned);
	return size * cost_of_a_byte(part);
}

/* Returns whether the part's pids now cover all of its synced pages. */
static bool scan(struct part *part, uint64_t most)
{
	if (!part->pids)
		part->pids = calloc(1, sizeof(*part->pids));

	most /= cost_of_a_byte(part);
	for (uint32_t index = 0; index < part->header.stream_count && part->pids; index++) {
		struct stream *stream = &part->streams[index];
		uint64_t start = stream->scanned;

		if (walk_pages(part, stream, &stream->scanned, stream->synced, most, count_pids,
			       part->pids) < 0)
			return false;
		most = subtract_or_zero(most, stream->scanned - start);
	}

	return part->pids && !unscanned_size(part);
}

void trim_names_at_checkpoint(struct part *part,
			      void (*forget)(void *context, const struct counts *pids),
			      void *context)
{
	uint64_t growth = subtract_or_zero(names_count(part->names), part->names_after_trim);
	uint64_t unscanned = unscanned_size(part);
	/* Scan faster than the file grows, or the scan would never catch up. */
	uint64_t step = SHORT_SCAN + 2 * subtract_or_zero(unscanned, part->unscanned_before);

	if (growth >= (unscanned > SHORT_SCAN ? MANY_NAMES : SOME_NAMES) && scan(part, step)) {
		forget(context, part->pids);

		/* Tasks that just ended are kept, so a burst takes several rounds. */
		growth = subtract_or_zero(names_count(part->names), part->names_after_trim);
		if (growth < SOME_NAMES || ++part->trim_rounds % 8 == 0)
			part->names_after_trim = names_count(part->names);
	}

	part->unscanned_before = unscanned_size(part);
}

static bool has_events(void *context, uint32_t pid, UNUSED uint64_t time)
{
	const struct part *part = context;

	return counts_get(part->pids, pid) > 0;
}

static bool has_events_or_lives(void *context, uint32_t pid, uint64_t time)
{
	return has_events(context, pid, time) || tasks_pid_lives(pid);
}

void trim_names_at_finish(struct part *part)
{
	uint64_t size = part_names_size(part);
	bool too_large =
		part->size_limit && part_size_without_names(part) + size > part->size_limit;
	bool wasteful =
		names_count(part->names) > SOME_NAMES && unscanned_size(part) <= SCAN_FACTOR * size;

	if (part->live && !part->latency_text.data && (too_large || wasteful) &&
	    scan(part, UINT64_MAX))
		names_prune(part->names, too_large ? has_events : has_events_or_lives, part);
}

static int scan_symbols(void *symbols, const struct page_layout *layout, const uint8_t *page)
{
	symbols_scan_page(symbols, layout, page);
	return 0;
}

/* Returns false if the used symbols could not be determined. */
static bool reduce_symbols(struct part *part, const struct header *whole)
{
	struct symbols *symbols = symbols_new(whole);
	bool scanned = symbols != NULL;

	for (uint32_t index = 0; index < part->header.stream_count && scanned; index++) {
		const struct dump_pages *run = part->memory ? &part->memory[index] : NULL;
		uint64_t position = 0;

		for (size_t i = 0; run && i < run->count; i++)
			symbols_scan_page(symbols, &part->layout, dump_page(run, i));
		if (!run)
			scanned = walk_pages(part, &part->streams[index], &position,
					     part->streams[index].size, UINT64_MAX, scan_symbols,
					     symbols) == 0;
	}

	buffer_clear(&part->used_symbols);
	if (scanned)
		symbols_encode(symbols, &part->used_symbols);
	symbols_free(symbols);
	return scanned && !part->used_symbols.failed;
}

static bool is_small(const struct part *part, uint64_t symbols_size)
{
	uint64_t size = 0;

	if (!part->memory)
		return part_data_size(part) <=
		       SMALL_FILE_FACTOR * storage_guess_size(&part->header.storage, symbols_size);

	for (uint32_t index = 0; index < part->header.stream_count; index++)
		size += (uint64_t)part->memory[index].count * part->layout.size;
	return size <= SMALL_FILE_FACTOR * symbols_size;
}

bool part_set_metadata(struct part *part, struct metadata_view metadata)
{
	size_t size = metadata.header->symbols.size;
	bool wanted = metadata.only_used_symbols ||
		      (metadata.may_drop_symbols && part->numbered && is_small(part, size));
	bool reducible = wanted && size && (part->memory || part->live);

	if (reducible && reduce_symbols(part, metadata.header))
		part_choose_metadata(part, metadata, &part->used_symbols);
	else if (part->memory || part->metadata_edition != metadata.edition)
		part_choose_metadata(part, metadata, NULL);
	return part->has_new_metadata;
}

size_t part_used_symbols_size(const struct part *part)
{
	return part->used_symbols.size;
}
