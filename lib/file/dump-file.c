/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "file/dump-file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "file/finish.h"
#include "file/space.h"

#define CHUNK_SIZE (512 * KIB)

/* For the file system's own blocks, and for the counts in the header. */
#define SLACK (128 * KIB)

static uint64_t count_pages(const struct snapshot *snapshot)
{
	uint64_t pages = 0;

	for (uint32_t index = 0; index < snapshot->stream_count; index++)
		pages += snapshot->streams[index].count;
	return pages;
}

static uint64_t header_size(const struct part *part)
{
	return header_metadata_size(part->front) + names_text_size(part->names) +
	       part->header.stream_count * CPUSTAT_SIZE + part->layout.size;
}

uint64_t dump_file_size(const struct part *part, const struct snapshot *snapshot)
{
	return header_size(part) + count_pages(snapshot) * part->layout.size;
}

/* A gap before the first page that is written is not in the file, and so is no loss of its own. */
static void count_events(const struct part *part, const struct snapshot_stream *from, size_t first,
			 struct cpustat *stat)
{
	stat->lost = from->refused;
	stat->wrapped = from->wrapped || first > 0;
	memcpy(stat->kernel, from->stats, sizeof(stat->kernel));

	for (size_t i = 0; i < from->count; i++) {
		struct page_summary summary;
		struct page_cursor cursor;

		page_open(&cursor, &part->layout, from->pages[i]->bytes);
		page_summarize(&part->layout, from->pages[i]->bytes, &summary);
		*(i < first ? &stat->lost : &stat->events) += summary.events;
		if (i > 0 && cursor.follows_loss) {
			stat->lost += MAX(cursor.lost, 1);
			stat->lost_exact &= cursor.lost > 0;
		}
	}
}

/* Each CPU gives up the same share of its pages. */
static void plan_streams(struct part *part, const struct snapshot *snapshot, uint64_t room,
			 bool exact)
{
	uint64_t wanted = count_pages(snapshot), fitting = MIN(room / part->layout.size, wanted);

	for (uint32_t index = 0; index < snapshot->stream_count; index++) {
		const struct snapshot_stream *from = &snapshot->streams[index];
		size_t kept = wanted ? (size_t)(from->count * fitting / wanted) : 0;
		struct stream *stream = &part->streams[index];

		stream->fd = part->fd;
		stream->size = stream->stat.bytes = (uint64_t)kept * part->layout.size;
		stream->stat.lost_exact = exact;
		count_events(part, from, from->count - kept, &stream->stat);
	}
}

static int write_stream(const struct part *part, const struct snapshot_stream *from, uint32_t index,
			uint8_t *chunk, size_t chunk_size)
{
	const struct header_stream *entry = &part->header.streams[index];
	size_t page_size = part->layout.size,
	       next = from->count - (size_t)(entry->size / page_size);

	for (uint64_t done = 0; done < entry->size; done += chunk_size) {
		size_t size = (size_t)MIN(chunk_size, entry->size - done);

		for (size_t at = 0; at < size; at += page_size)
			memcpy(chunk + at, from->pages[next++]->bytes, page_size);
		if (done == 0)
			page_forget_loss(&part->layout, chunk);
		if (io_write_at(part->fd, chunk, size, entry->offset + done) < 0)
			return -1;
	}

	return 0;
}

static int write_all(struct part *part, const struct snapshot *snapshot)
{
	size_t chunk_size = MAX(CHUNK_SIZE, part->layout.size);
	uint8_t *chunk = malloc(chunk_size);
	int result = chunk ? finish_write_header(part) : -1;

	for (uint32_t index = 0; index < snapshot->stream_count && result == 0; index++)
		result = write_stream(part, &snapshot->streams[index], index, chunk, chunk_size);
	free(chunk);

	if (result < 0 || fdatasync(part->fd) < 0)
		return -1;
	if (!part->keeps_cache)
		posix_fadvise(part->fd, 0, 0, POSIX_FADV_DONTNEED);
	return 0;
}

int dump_file_write(struct part *part, const struct snapshot *snapshot, uint64_t min_free,
		    struct progress *progress, struct error *error)
{
	struct allowance allowance;
	struct error shortage = { 0 };

	part->fd = location_create_file(&part->location, SUFFIX_PART, error);
	if (part->fd < 0 || part_make_streams(part, error) < 0)
		return -1;

	part_warn_if_public(part, progress);
	allowance = space_for_dump(part, min_free);
	if (allowance.bytes < dump_file_size(part, snapshot) + SLACK) {
		space_explain(part, &allowance, &shortage);
		progress_end(progress, allowance.reason, &shortage);
	}
	if (allowance.bytes < header_size(part) + SLACK) {
		*error = shortage;
		return -1;
	}

	if (snapshot->incomplete) {
		progress_lose_count(progress);
		progress_warn(
			progress,
			"the end of the window is missing: there was no memory for it (see max-buffer-memory), or a ring could not be read");
	}

	plan_streams(part, snapshot, allowance.bytes - header_size(part) - SLACK,
		     progress_is_exact(progress));
	return write_all(part, snapshot) < 0 ? part_error(part, "write", error) : 0;
}
