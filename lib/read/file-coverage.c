/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "read/file-coverage.h"

/* Each takes a search in the pages. Any further ones stay as wide as they were stated. */
#define MOST_NARROWED_CRASHES 256

/* How much of a stream's count of losses the holes explain. */
struct explained {
	uint64_t events;
	bool any_number; /* a hole without a count can hold all of them */
	bool inexactness;
	bool start; /* what is missing before the first event */
};

struct reading {
	const struct source_file *file;
	struct coverage *coverage;
	struct unpacker unpacker;
	struct explained *explained; /* for each stream, and one more for all */
};

/* The first page after a crash is marked, or begins a rescued file, and so says where that hole
 * ends. */
static int narrow_crash(struct reading *reading, struct hole *hole, struct error *error)
{
	CLEANUP(walk_close) struct walk walk;
	bool has_wrapped = cpustat_shows_wrap(
		reading->file->trace.header.streams[hole->stream].stats, UINT64_MAX);
	uint64_t before = BEFORE_THE_FILE;
	int found;

	reading->explained[hole->stream].start |= hole->from == BEFORE_THE_FILE;
	walk_open(&walk, &reading->file->trace, hole->stream, &reading->unpacker, true);
	if (walk_seek(&walk, hole->from, error) < 0)
		return -1;

	while ((found = walk_next(&walk, error)) > 0 && before <= hole->from) {
		if (before == hole->from && (walk.loss.is_marked || (!before && has_wrapped))) {
			hole->to = MAX(hole->from, walk.event.time);
			hole->events = walk.loss.is_marked ? walk.loss.events : UNCOUNTED;

			break;
		}
		before = walk.event.time;
	}
	return MIN(found, 0);
}

static void explain_by(struct explained *explained, enum hole_cause cause, uint64_t events)
{
	if (cause == HOLE_PAUSED || cause == HOLE_STOPPED)
		return;

	explained->any_number |= events == UNCOUNTED;
	explained->inexactness |= events == UNCOUNTED && cause != HOLE_OVERWRITTEN;
	if (events != UNCOUNTED)
		explained->events += MIN(events, TIB);
}

static int take_stated_holes(struct reading *reading, struct error *error)
{
	struct coverage *coverage = reading->coverage;
	uint32_t streams = reading->file->trace.header.stream_count;
	size_t kept = 0, crashes = 0;

	for (size_t i = 0; i < coverage->hole_count; i++) {
		struct hole hole = coverage->holes[i];
		bool is_crash = hole.cause == HOLE_CRASH;

		if (hole.stream >= streams && hole.stream != EVERY_STREAM)
			continue;
		if (is_crash && hole.stream < streams && crashes++ < MOST_NARROWED_CRASHES &&
		    narrow_crash(reading, &hole, error) < 0)
			return -1;

		explain_by(&reading->explained[MIN(hole.stream, streams)], hole.cause, hole.events);
		/* These make the counts of all streams inexact. */
		reading->explained[streams].inexactness |=
			hole.events == UNCOUNTED && (is_crash || hole.cause == HOLE_LINK);
		coverage->holes[kept++] = hole;
	}
	coverage->hole_count = kept;
	return 0;
}

static int count_marks(struct reading *reading, uint32_t stream, struct explained *marks,
		       struct error *error)
{
	CLEANUP(walk_close) struct walk walk;
	int found;

	walk_open(&walk, &reading->file->trace, stream, &reading->unpacker, true);
	while ((found = walk_next(&walk, error)) > 0)
		if (walk.loss.is_marked)
			explain_by(marks, HOLE_OVERRUN, walk.loss.events);
	return found;
}

/* The kernel marks the page after each overrun, and flyrec writes every page that it has read. */
static bool needs_marks_counted(const struct reading *reading, uint32_t stream)
{
	const struct header *header = &reading->file->trace.header;
	const struct stream_ends *ends = &reading->file->streams[stream];
	uint64_t overruns = cpustat_counter_value(
		cpustat_printed_counter(header->streams[stream].stats, "overrun: "));

	return ends->has_counters &&
	       (!ends->lost_exact ||
		ends->lost > reading->explained[stream].events +
				     (header_is_flyrecs(header) ? overruns : 0));
}

/* In other writers' files, a mark on the first page says that the ring had wrapped. */
static void add_hole_at_start(struct reading *reading, uint32_t stream,
			      const struct explained *marks)
{
	const struct header *header = &reading->file->trace.header;
	const struct stream_ends *ends = &reading->file->streams[stream];
	struct hole hole = { BEFORE_THE_FILE, ends->has_events ? ends->first : UNTIL_THE_END,
			     stream, HOLE_OVERWRITTEN, UNCOUNTED };

	if (ends->first_loss.is_marked) {
		hole.cause = header_is_flyrecs(header) ? HOLE_OVERRUN : HOLE_WRAPPED;
		hole.events = ends->first_loss.events;
	} else if (cpustat_shows_wrap(header->streams[stream].stats,
				      marks->any_number ? UINT64_MAX : marks->events)) {
		reading->explained[stream].any_number = true;
	} else {
		return;
	}

	if (!reading->explained[stream].start)
		coverage_add_hole(reading->coverage, hole);
}

static void add_unplaced_losses(struct reading *reading, uint32_t stream,
				const struct explained *marks)
{
	const struct stream_ends *ends = &reading->file->streams[stream];
	const struct explained *own = &reading->explained[stream];
	const struct explained *all = &reading->explained[reading->file->trace.header.stream_count];
	uint64_t unplaced = subtract_or_zero(ends->lost, own->events + marks->events);
	struct hole hole = hole_anywhere(stream);

	if (ends->lost_exact)
		hole.events = unplaced;
	if ((unplaced && !own->any_number && !marks->any_number && !all->any_number) ||
	    (!ends->lost_exact && !own->inexactness && !marks->inexactness && !all->inexactness))
		coverage_add_hole(reading->coverage, hole);
}

static int add_implied_holes(struct reading *reading, struct error *error)
{
	for (uint32_t stream = 0; stream < reading->file->trace.header.stream_count; stream++) {
		bool counts = needs_marks_counted(reading, stream);
		struct explained marks = { 0 };

		if (counts && count_marks(reading, stream, &marks, error) < 0)
			return -1;
		add_hole_at_start(reading, stream, &marks);
		if (counts)
			add_unplaced_losses(reading, stream, &marks);
	}
	return 0;
}

static bool is_trimmed(const struct source_file *file)
{
	for (uint32_t stream = 0; stream < file->trace.header.stream_count; stream++)
		if (file->streams[stream].trimmed)
			return true;
	return false;
}

int file_coverage_read(const struct source_file *file, struct coverage *coverage,
		       struct error *error)
{
	struct reading reading = { file, coverage,
				   .explained = calloc(file->trace.header.stream_count + 1,
						       sizeof(struct explained)) };
	int result;

	if (!reading.explained)
		return error_no_memory(error);

	coverage_parse(coverage, buffer_text(&file->trace.header.coverage.text));
	result = take_stated_holes(&reading, error);
	if (result == 0 && !file->is_cut)
		result = add_implied_holes(&reading, error);

	/* A dump of only the last seconds has nothing from before its first event. */
	if (is_trimmed(file)) {
		uint64_t start = file->has_events ? file->first : UNTIL_THE_END;

		coverage_keep_range(coverage, start, UNTIL_THE_END);
		coverage_clip_scope(coverage, start, UNTIL_THE_END);
	}

	unpacker_clear(&reading.unpacker);
	free(reading.explained);
	return result == 0 && coverage->failed ? error_no_memory(error) : result;
}
