/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "file/name-trim.h"

#include <stdlib.h>

/* So many new names are worth a short scan, and so many more a scan of any length. */
#define SOME_NAMES 4096
#define MANY_NAMES 65536
#define SHORT_SCAN (32 * MIB)

/* At the finish, a scan may read this many times the bytes that it could save. */
#define SCAN_FACTOR 64

static int count_pids(void *context, const uint8_t *page)
{
	struct part *part = context;

	return page_count_pids(&part->layout, page, part->pids);
}

static uint64_t unscanned_size(const struct part *part)
{
	uint64_t size = 0;

	for (uint32_t index = 0; index < part->header.stream_count; index++)
		size += subtract_or_zero(part->streams[index].synced, part->streams[index].scanned);
	return size;
}

/* Returns whether the part's pids now cover all of its synced pages. */
static bool scan(struct part *part, uint64_t most)
{
	if (!part->pids)
		part->pids = calloc(1, sizeof(*part->pids));

	for (uint32_t index = 0; index < part->header.stream_count && part->pids; index++) {
		struct stream *stream = &part->streams[index];
		uint64_t size =
			round_down(MIN(subtract_or_zero(stream->synced, stream->scanned), most),
				   part->layout.size);

		if (part_walk_pages(part, stream, stream->scanned, size, count_pids, part) < 0)
			return false;
		stream->scanned += size;
		most -= size;
	}

	return part->pids && !unscanned_size(part);
}

void name_trim_at_checkpoint(struct part *part, struct source *source, uint64_t checkpoint_time)
{
	uint64_t growth = subtract_or_zero(names_count(part->names), part->names_after_trim);
	uint64_t unscanned = unscanned_size(part);
	/* A scan must gain on the recording, however fast that is. */
	uint64_t step = SHORT_SCAN + 2 * subtract_or_zero(unscanned, part->unscanned_before);

	if (growth >= (unscanned > SHORT_SCAN ? MANY_NAMES : SOME_NAMES) && scan(part, step)) {
		source_forget_dead_tasks(source, checkpoint_time * 1000000, part->pids);

		/* Tasks that have only just ended are kept, so a burst takes more than one round.
		 */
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

void name_trim_at_finish(struct part *part)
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
