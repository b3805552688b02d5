/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "read/series-coverage.h"

#include "read/file-coverage.h"

/* A CPU that has no event in a rotated file can have had them only this long into it. */
#define LONGEST_LAG (2 * NANOSECONDS)

struct series {
	const struct source_file *const *files;
	size_t count;
	const struct range *range;
	uint64_t lead_in;
	struct coverage *coverage;
};

/* The times of the first and the last event of one stream in a file, or of all its streams. */
struct extent {
	bool has_events;
	uint64_t first;
	uint64_t last;
};

static struct extent extent_of(const struct source_file *file, uint32_t stream)
{
	if (stream == EVERY_STREAM)
		return (struct extent){ file->has_events, file->first, file->last };
	return (struct extent){ file->streams[stream].has_events, file->streams[stream].first,
				file->streams[stream].last };
}

/* How far the files that begin before @time reach; or BEFORE_THE_FILE. */
static uint64_t reach_before(const struct series *series, uint32_t stream, uint64_t time)
{
	uint64_t reach = BEFORE_THE_FILE;

	for (size_t i = 0; i < series->count; i++) {
		struct extent extent = extent_of(series->files[i], stream);

		if (extent.has_events && extent.first < time)
			reach = MAX(reach, extent.last);
	}
	return reach;
}

/* Where the first file that begins after @time does; or UNTIL_THE_END. */
static uint64_t start_after(const struct series *series, uint32_t stream, uint64_t time)
{
	uint64_t start = UNTIL_THE_END;

	for (size_t i = 0; i < series->count; i++) {
		struct extent extent = extent_of(series->files[i], stream);

		if (extent.has_events && extent.first > time)
			start = MIN(start, extent.first);
	}
	return start;
}

/* A file without events lies after those that come before it. */
static struct extent place_of(const struct series *series, size_t index, uint32_t stream)
{
	const struct source_file *file = series->files[index];
	struct extent place = { true, file->first, file->last };

	for (size_t i = 0; i < index && !file->has_events; i++)
		place.first = place.last = MAX(place.last, series->files[i]->last + 1);
	if (extent_of(file, stream).has_events)
		place.first = extent_of(file, stream).first;
	return place;
}

/* What a file says of the time before itself holds only back to other files' events. */
static void add_hole_of(const struct series *series, size_t index, struct hole hole)
{
	const struct source_file *file = series->files[index];
	struct extent own = place_of(series, index, hole.stream);
	bool may_overlap = !file->earlier || hole.cause == HOLE_OVERRUN;

	if (hole.from == BEFORE_THE_FILE && hole.to == UNTIL_THE_END &&
	    file != series->files[series->count - 1])
		hole.to = hole.cause == HOLE_OVERWRITTEN ?
				  own.last :
				  start_after(series, hole.stream, own.last);
	if (hole.from == BEFORE_THE_FILE) {
		uint64_t reach = reach_before(series, hole.stream, own.first);

		if (reach && may_overlap && reach >= hole.to)
			return;
		hole.from = MIN(reach, MIN(own.first, hole.to));
	}
	coverage_add_hole(series->coverage, hole);
}

/* A dump of only the last seconds need not reach back to the dump before. */
static void add_holes_before_trim(const struct series *series, const struct source_file *file)
{
	for (uint32_t stream = 0; stream < file->trace.header.stream_count; stream++) {
		uint64_t reach;

		if (!file->streams[stream].trimmed)
			continue;
		reach = reach_before(series, EVERY_STREAM, file->first);
		if (reach && reach < file->first)
			coverage_add_hole(series->coverage,
					  (struct hole){ reach, file->first, stream,
							 HOLE_OVERWRITTEN, UNCOUNTED });
	}
}

/* The time of the first event of the next recording, or UNTIL_THE_END. */
static uint64_t next_recording(const struct series *series, size_t index)
{
	for (size_t i = index + 1; i < series->count; i++)
		if (!source_files_share_recording(series->files[i], series->files[index]))
			return series->files[i]->recording_start;
	return UNTIL_THE_END;
}

static void add_file(const struct series *series, size_t index, const struct coverage *own)
{
	uint64_t end = own->end ? own->end : next_recording(series, index);

	for (size_t i = 0; i < own->hole_count; i++)
		add_hole_of(series, index, own->holes[i]);
	add_holes_before_trim(series, series->files[index]);

	for (size_t i = 0; i < own->scope_count; i++) {
		struct scope_item item = own->scope[i];

		item.to = MIN(item.to, end);
		coverage_add_scope(series->coverage, item);
	}
	series->coverage->end = own->end;
}

/* A wanted session states that hole itself. */
static void add_hole_between_recordings(const struct series *series, size_t index,
					const struct coverage *before, const struct coverage *after)
{
	struct hole hole = {
		reach_before(series, EVERY_STREAM, series->files[index]->recording_start),
		series->files[index]->recording_start, EVERY_STREAM,
		before->continued || series->files[index]->is_cut ? HOLE_MISSING : HOLE_STOPPED,
		UNCOUNTED
	};

	for (size_t i = 0; i < after->hole_count; i++)
		if (after->holes[i].cause == HOLE_STOPPED && !before->continued)
			return;

	hole.from = MAX(hole.from, before->end);
	if (after->scope_count && after->scope[0].from > hole.from)
		hole.to = MIN(hole.to, after->scope[0].from);
	if (hole.from < hole.to)
		coverage_add_hole(series->coverage, hole);
}

/*
 * Each CPU passes to the next file at a time of its own. So where a file of a rotation has no
 * neighbour, only the time after the last CPU has come and before the first has gone is complete.
 */
static void limit_to_first_file(const struct series *series, const struct coverage *own)
{
	const struct source_file *file = series->files[0];
	uint64_t *from = &series->coverage->complete_from;

	*from = own->complete_from;
	for (uint32_t stream = 0; stream < file->trace.header.stream_count; stream++) {
		uint64_t first = start_after(series, stream, BEFORE_THE_FILE);

		if (file->streams[stream].earlier)
			*from = MAX(*from,
				    first == UNTIL_THE_END ? file->first + LONGEST_LAG : first);
	}
}

static void limit_to_last_file(const struct series *series, const struct coverage *own)
{
	const struct source_file *file = series->files[series->count - 1];
	uint64_t reach = reach_before(series, EVERY_STREAM, UNTIL_THE_END);
	uint64_t *until = &series->coverage->complete_until;
	bool goes_on = own->continued || header_is_partial(&file->trace.header) ||
		       (file->earlier && !own->end);

	*until = own->complete_until ? own->complete_until : UNTIL_THE_END;
	for (uint32_t stream = 0; stream < file->trace.header.stream_count && goes_on; stream++)
		if (file->streams[stream].waiting)
			*until = MIN(*until, MAX(reach_before(series, stream, UNTIL_THE_END), 1));

	if (own->continued && series->range->to > reach && series->range->to != UINT64_MAX)
		coverage_add_hole(series->coverage,
				  (struct hole){ reach, UNTIL_THE_END, EVERY_STREAM, HOLE_MISSING,
						 UNCOUNTED });
}

/* A neighbour's holes can reach into the range, also across files that have only holes. */
static bool is_near(const struct series *series, size_t index)
{
	size_t before = index ? index - 1 : 0, after = index + 1;
	bool has_events = false;

	while (before && !series->files[before]->has_events)
		before--;
	while (after < series->count && !series->files[after]->has_events)
		after++;

	for (size_t i = before; i <= after && i < series->count; i++) {
		if (source_file_touches(series->files[i], series->lead_in, series->range->to))
			return true;
		has_events |= series->files[i]->has_events;
	}
	return series->count == 1 || !has_events;
}

static int add_near_files(const struct series *series, struct error *error)
{
	CLEANUP(coverage_clear) struct coverage before = { 0 };

	for (size_t i = 0; i < series->count; i++) {
		struct coverage own = { 0 };
		int result;

		if (!is_near(series, i))
			continue;

		result = file_coverage_read(series->files[i], &own, error);
		add_file(series, i, &own);
		if (i == 0)
			limit_to_first_file(series, &own);
		else if (is_near(series, i - 1) &&
			 !source_files_share_recording(series->files[i - 1], series->files[i]))
			add_hole_between_recordings(series, i, &before, &own);
		if (i + 1 == series->count)
			limit_to_last_file(series, &own);

		coverage_clear(&before);
		before = own;
		if (result < 0)
			return -1;
	}
	return 0;
}

/* The counters also differ after a file whose last events were never written. */
static bool is_explained(const struct coverage *coverage, const struct hole *gap)
{
	for (size_t i = 0; i < coverage->hole_count; i++) {
		const struct hole *hole = &coverage->holes[i];

		if ((hole->stream == gap->stream || hole->stream == EVERY_STREAM) &&
		    hole_is_loss(hole) && hole->events == UNCOUNTED &&
		    hole->cause != HOLE_MISSING && hole->from <= gap->from && hole->to >= gap->to)
			return true;
	}
	return false;
}

/* A rotated file says how many events came before it. That count can start over; see sources.c. */
static void add_missing_files(const struct series *series, uint32_t stream)
{
	struct hole hole = { BEFORE_THE_FILE, .stream = stream, HOLE_MISSING, 0 };
	uint64_t accounted = 0;
	bool is_exact = true;

	for (size_t i = 0; i < series->count; i++) {
		const struct source_file *file = series->files[i];
		const struct stream_ends *ends = &file->streams[stream];
		bool is_asked_for = i || (series->range->from && series->range->from < file->first);
		uint64_t missing;

		if (i && !source_files_share_recording(file, series->files[i - 1]))
			accounted = 0;
		missing = is_asked_for ? MIN(subtract_or_zero(ends->earlier, accounted), TIB) : 0;
		if (missing && hole.events != UNCOUNTED)
			hole.events = is_exact ? hole.events + missing : UNCOUNTED;
		if (i && file->earlier && file->earlier < series->files[i - 1]->earlier)
			accounted = 0;
		accounted = MAX(accounted, ends->earlier + ends->events + ends->lost);
		is_exact = ends->lost_exact;

		hole.to = MAX(hole.from, ends->has_events ? ends->first : file->last);
		if (hole.events && (ends->has_events || i + 1 == series->count) &&
		    (series->count == 1 || !is_explained(series->coverage, &hole)))
			coverage_add_hole(series->coverage, hole);
		if (ends->has_events)
			hole = (struct hole){ MAX(hole.from, ends->last), .stream = stream,
					      HOLE_MISSING, 0 };
	}
}

/* Sorting has already closed those that a later file states with their end. */
static void close_open_holes(const struct series *series)
{
	for (size_t i = 0; i < series->coverage->hole_count; i++) {
		struct hole *hole = &series->coverage->holes[i];

		if (hole->to == UNTIL_THE_END && hole->from != BEFORE_THE_FILE &&
		    hole->cause != HOLE_UNKNOWN && hole->cause != HOLE_OVERWRITTEN &&
		    hole->cause != HOLE_MISSING && series->count > 1)
			hole->to = start_after(series, hole->stream, hole->from);
	}
}

int series_coverage_read(const struct source_file *const *files, size_t count,
			 const struct range *range, uint64_t lead_in, struct coverage *coverage,
			 struct error *error)
{
	const struct series series = { files, count, range, lead_in, coverage };

	coverage->complete_until = UNTIL_THE_END;
	if (add_near_files(&series, error) < 0)
		return -1;

	coverage_sort(coverage);
	close_open_holes(&series);
	for (uint32_t stream = 0; stream < files[0]->trace.header.stream_count; stream++)
		add_missing_files(&series, stream);
	coverage_sort(coverage);
	return coverage->failed ? error_no_memory(error) : 0;
}
