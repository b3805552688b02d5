/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Completes the holes that a file states with those that its pages and its counts imply. */
#include "format/survey.h"

/* Past this many, a stream's further overruns make one hole. */
#define MOST_HOLES 65536

struct explained {
	uint64_t events;
	bool some_uncounted; /* a hole can hold any number of counted losses */
	bool inexactness;
};

void survey_add_overrun(struct survey *survey, struct hole hole)
{
	struct coverage *coverage = &survey->coverage;
	struct hole *last =
		coverage->hole_count ? &coverage->holes[coverage->hole_count - 1] : NULL;

	if (coverage->hole_count < MOST_HOLES || !last || last->stream != hole.stream ||
	    last->cause != HOLE_OVERRUN) {
		coverage_add_hole(coverage, hole);
		return;
	}
	last->to = MAX(last->to, hole.to);
	last->events = UNCOUNTED;
}

/* Pages and counts also show the events that died in a crash, and say where that hole ends. */
static void join_marks_with_causes(struct coverage *coverage)
{
	size_t kept = 0;

	coverage_sort(coverage);
	for (size_t i = 0; i < coverage->hole_count; i++) {
		const struct hole *hole = &coverage->holes[i];
		struct hole *before = kept ? &coverage->holes[kept - 1] : NULL;

		if (before && before->cause == HOLE_CRASH &&
		    (hole->cause == HOLE_OVERRUN || hole->cause == HOLE_OVERWRITTEN) &&
		    before->from == hole->from && before->stream == hole->stream) {
			before->to = hole->to == UNTIL_THE_END ? before->to : hole->to;
			before->events = hole->events;
		} else {
			coverage->holes[kept++] = *hole;
		}
	}
	coverage->hole_count = kept;
}

static void explain_by(const struct hole *hole, struct explained *explained)
{
	if (hole->cause == HOLE_PAUSED || hole->cause == HOLE_STOPPED)
		return;

	explained->some_uncounted |= hole->events == UNCOUNTED;
	explained->inexactness |= hole->events == UNCOUNTED && hole->cause != HOLE_OVERWRITTEN;
	if (hole->events != UNCOUNTED)
		explained->events += MIN(hole->events, TIB);
}

/* Losses that have no place could be anywhere. @explained has one more for all streams. */
static void add_unplaced_losses(struct survey *survey, const struct explained *explained)
{
	uint32_t count = survey->trace.header.stream_count;
	const struct explained *all = &explained[count];

	for (uint32_t i = 0; i < count; i++) {
		const struct survey_stream *stream = &survey->streams[i];
		const struct explained *own = &explained[i];
		struct hole hole = { BEFORE_THE_FILE, UNTIL_THE_END, i, HOLE_UNKNOWN, UNCOUNTED };
		bool has_more =
			stream->lost > own->events && !own->some_uncounted && !all->some_uncounted;

		if (stream->lost_exact && !own->events)
			hole.events = stream->lost;
		if (has_more || (!stream->lost_exact && !own->inexactness && !all->inexactness))
			coverage_add_hole(&survey->coverage, hole);
	}
}

/* A dump of only the last seconds has nothing from before its first event. */
static void begin_scope_at_trim(struct survey *survey)
{
	const struct header *header = &survey->trace.header;
	bool trimmed = false;

	for (uint32_t i = 0; i < header->stream_count && !trimmed; i++) {
		struct cpustat stat;

		cpustat_decode(header->streams[i].stats, &stat);
		trimmed = stat.trimmed;
	}
	if (trimmed)
		coverage_clip(&survey->coverage,
			      survey->events ? survey->first_time : UNTIL_THE_END, UNTIL_THE_END);
}

int survey_complete_holes(struct survey *survey, struct error *error)
{
	struct coverage *coverage = &survey->coverage;
	uint32_t count = survey->trace.header.stream_count;
	struct explained *explained = calloc(count + 1, sizeof(*explained));
	size_t kept = 0;

	if (!explained)
		return error_no_memory(error);

	for (size_t i = 0; i < coverage->hole_count; i++)
		if (coverage->holes[i].stream < count || coverage->holes[i].stream == EVERY_STREAM)
			coverage->holes[kept++] = coverage->holes[i];
	coverage->hole_count = kept;

	begin_scope_at_trim(survey);
	join_marks_with_causes(coverage);
	for (size_t i = 0; i < coverage->hole_count; i++) {
		const struct hole *hole = &coverage->holes[i];

		explain_by(hole, &explained[MIN(hole->stream, count)]);
		/* These make the counts of all streams inexact. */
		explained[count].inexactness |=
			hole->events == UNCOUNTED &&
			(hole->cause == HOLE_CRASH || hole->cause == HOLE_LINK);
	}
	add_unplaced_losses(survey, explained);
	coverage_sort(coverage);
	free(explained);
	return coverage->failed ? error_no_memory(error) : 0;
}
