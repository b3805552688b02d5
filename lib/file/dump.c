/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writes pages from memory. All sizes are known, so the file is written once, from start to end. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "file/part-private.h"
#include "file/part.h"

#define CHUNK_SIZE (512 * KIB)

/* For the file system's own blocks, and for the counts in the header. */
#define SLACK (128 * KIB)

void part_set_pages(struct part *part, const struct pages *streams)
{
	part->memory = streams;
}

static uint64_t size_of_pages(const struct part *part)
{
	uint64_t size = 0;

	for (uint32_t index = 0; index < part->header.stream_count; index++)
		size += part->memory[index].size;
	return size;
}

static uint64_t header_size(const struct part *part)
{
	return header_metadata_size(part->metadata) + names_text_size(part->names) +
	       part->header.stream_count * CPUSTAT_SIZE + part->layout.size;
}

uint64_t part_dump_size(const struct part *part)
{
	return header_size(part) + size_of_pages(part);
}

/* Events before page @first count as lost. A loss mark on page 0 is only the ring's ageing. */
static void count_events(const struct part *part, const struct pages *from,
			 const struct tally *tally, size_t first, struct cpustat *stat)
{
	stat->lost = tally->lost;
	stat->wrapped = tally->wrapped || first > 0;
	memcpy(stat->kernel, tally->text, sizeof(stat->kernel));

	for (size_t i = 0; i < from->size / part->layout.size; i++) {
		struct page_summary summary;
		struct page_cursor cursor;

		page_open(&cursor, &part->layout, from->memory[i]);
		page_summarize(&part->layout, from->memory[i], &summary);
		*(i < first ? &stat->lost : &stat->events) += summary.events;
		if (i > 0 && cursor.follows_loss) {
			stat->lost += MAX(cursor.lost, 1);
			stat->lost_exact &= cursor.lost > 0;
		}
	}
}

/* To fit @room, each CPU drops the same share of its pages, oldest first. */
static void plan_streams(struct part *part, const struct checkpoint *counts, uint64_t room)
{
	uint64_t wanted = size_of_pages(part) / part->layout.size;
	uint64_t fitting = MIN(room / part->layout.size, wanted);

	for (uint32_t index = 0; index < part->header.stream_count; index++) {
		size_t count = part->memory[index].size / part->layout.size;
		size_t kept = wanted ? (size_t)(count * fitting / wanted) : 0;
		struct stream *stream = &part->streams[index];

		stream->fd = part->fd;
		stream->size = stream->stat.bytes = (uint64_t)kept * part->layout.size;
		stream->stat.lost_exact = progress_is_exact(part->progress);
		count_events(part, &part->memory[index], &counts->tallies[index], count - kept,
			     &stream->stat);
	}
}

static int write_stream(const struct part *part, uint32_t index, uint8_t *chunk, size_t chunk_size)
{
	const struct header_stream *entry = &part->header.streams[index];
	const struct pages *from = &part->memory[index];
	size_t page_size = part->layout.size, next = (size_t)(from->size - entry->size) / page_size;

	for (uint64_t done = 0; done < entry->size; done += chunk_size) {
		size_t size = (size_t)MIN(chunk_size, entry->size - done);

		for (size_t at = 0; at < size; at += page_size)
			memcpy(chunk + at, from->memory[next++], page_size);
		if (done == 0)
			page_forget_loss(&part->layout, chunk);
		if (io_write_at(part->fd, chunk, size, entry->offset + done) < 0)
			return -1;
	}

	return 0;
}

static int write_all(struct part *part)
{
	size_t chunk_size = MAX(CHUNK_SIZE, part->layout.size);
	uint8_t *chunk = malloc(chunk_size);
	int result = chunk ? finish_write_header(part) : -1;

	for (uint32_t index = 0; index < part->header.stream_count && result == 0; index++)
		result = write_stream(part, index, chunk, chunk_size);
	free(chunk);

	if (result < 0 || fdatasync(part->fd) < 0)
		return -1;
	if (!part->keeps_cache)
		posix_fadvise(part->fd, 0, 0, POSIX_FADV_DONTNEED);
	return 0;
}

static int write_as_owner(void *context, struct error *error)
{
	struct part *part = context;
	struct allowance allowance;
	struct error shortage = { 0 };

	part->fd = location_create_file(&part->location, SUFFIX_PART, error);
	if (part->fd < 0 || part_make_streams(part, error) < 0)
		return -1;

	part_warn_if_public(part);
	allowance = space_for_dump(part);
	if (allowance.bytes < part_dump_size(part) + SLACK) {
		space_explain(part, &allowance, &shortage);
		if (!part->may_trim)
			return space_explain(part, &allowance, error);
		progress_end(part->progress, allowance.reason, &shortage);
	}
	if (allowance.bytes < header_size(part) + SLACK) {
		*error = shortage;
		return -1;
	}

	if (part->counts->pages_dropped) {
		progress_lose_count(part->progress);
		progress_warn(
			part->progress,
			"the end of the window is missing: there was no memory for it (see max-buffer-memory), or a ring could not be read");
	}

	plan_streams(part, part->counts, allowance.bytes - header_size(part) - SLACK);
	return write_all(part) < 0 ? part_error(part, "write", error) : 0;
}

int part_write_dump(struct part *part, const struct checkpoint *counts, bool may_trim,
		    struct error *error)
{
	part->counts = counts;
	part->may_trim = may_trim;
	return credentials_run(part->owner, write_as_owner, part, error);
}
