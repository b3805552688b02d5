/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The coverage that only a file can state, such as holes that begin at a ring's last event. */
#include "file/part-private.h"

static int note_last_time(void *time, const struct page_layout *layout, const uint8_t *page)
{
	*(uint64_t *)time = MAX(*(uint64_t *)time, page_last_time(layout, page));
	return 0;
}

/* If the last pages cannot be read, the hole is taken to reach further back. */
static uint64_t last_time(const struct part *part, const struct stream *stream)
{
	uint64_t time = BEFORE_THE_FILE;

	readback_last_pages(part, stream, note_last_time, &time);
	return time;
}

static uint64_t count_stated(const struct part *part, const struct hole *hole)
{
	CLEANUP(coverage_clear) struct coverage stated = { 0 };

	coverage_parse(&stated, buffer_text(&part->header.coverage.text));
	for (size_t i = 0; i < stated.hole_count; i++)
		if (stated.holes[i].from == hole->from && stated.holes[i].stream == hole->stream &&
		    stated.holes[i].cause == hole->cause)
			return stated.holes[i].events;
	return 0;
}

/*
 * The file accounts for what the ring had given up and lost at the last checkpoint. Pages that died
 * may have had marks of overruns, so with any of those the number in the hole is not known.
 */
bool part_find_crash_hole(const struct part *part, uint32_t index, const struct tally *ring,
			  bool was_reset, struct hole *hole)
{
	const struct cpustat *stat = &part->streams[index].stat;
	uint64_t accounted = stat->earlier + stat->events + stat->lost, overrun, died, before;
	bool exact;

	cpustat_find_losses(stat->kernel, &overrun, &exact);
	if (ring->read + overrun == accounted && !(was_reset && accounted))
		return false;

	died = subtract_or_zero(ring->read + overrun, accounted);
	*hole = (struct hole){ last_time(part, &part->streams[index]), ring->time, index,
			       HOLE_CRASH, UNCOUNTED };
	before = count_stated(part, hole);
	if (died && !was_reset && stat->lost_exact && !ring->lost && before != UNCOUNTED)
		hole->events = before + died;
	return true;
}

void part_set_cut_short(struct part *part, enum hole_cause cause)
{
	part->is_cut_short = true;
	part->cut_by = cause;
}

void part_set_continued(struct part *part)
{
	CLEANUP(coverage_clear) struct coverage stated = { 0 };

	coverage_parse(&stated, buffer_text(&part->header.coverage.text));
	if (!stated.continued)
		buffer_add_text(&part->header.coverage.text, COVERAGE_CONTINUED "\n");
}

void part_add_last_holes(struct part *part)
{
	for (uint32_t index = 0; index < part->header.stream_count; index++) {
		const struct stream *stream = &part->streams[index];
		struct hole hole = { .to = UNTIL_THE_END, index, part->cut_by, UNCOUNTED };

		if (!part->is_cut_short && !stream->unwritten)
			continue;
		hole.from = last_time(part, stream);
		if (!part->is_cut_short) {
			hole.cause = HOLE_UNWRITTEN;
			hole.events = stream->unwritten;
			hole.to = stream->unwritten_until ?
					  MAX(hole.from, stream->unwritten_until) :
					  UNTIL_THE_END;
		}
		hole_encode(hole, &part->header.coverage.text);
	}
}
