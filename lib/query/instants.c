/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "query/instants.h"

#include <stdlib.h>

#include "format/bytes.h"

/* Two files' clocks agree far better than this, and a step that matters is larger. */
#define SAME_INSTANT (NANOSECONDS / 100)

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

static uint64_t distance_from_events(const struct source_file *source, uint64_t time)
{
	return subtract_or_zero(source->first, time) + subtract_or_zero(time, source->last);
}

static int add(struct instants *instants, struct instant instant, struct error *error)
{
	struct instant *all;

	for (size_t i = 0; i < instants->count; i++) {
		struct instant *known = &instants->all[i];

		if (known->source->boot != instant.source->boot ||
		    distance(known->time, instant.time) > SAME_INSTANT)
			continue;
		if (distance_from_events(instant.source, instant.time) <
		    distance_from_events(known->source, known->time))
			*known = instant;
		return 0;
	}

	all = array_make_room(instants->all, instants->count, sizeof(*all));
	if (!all)
		return error_no_memory(error);
	all[instants->count++] = instant;
	instants->all = all;
	return 0;
}

static int add_timestamp(const struct source_file *source, const struct moment *moment,
			 struct instants *instants, struct error *error)
{
	const struct header *header = &source->trace.header;
	int64_t offset = (int64_t)header_shown_time(header, 0);
	struct instant instant = { source, moment->whole, 0 };

	if (header_counts_nanoseconds(header)) {
		instant.time = MIN(moment->whole, INT64_MAX / NANOSECONDS) * NANOSECONDS +
			       moment->fraction;
		instant.slack = moment->digits == 6 ? 500 : 0;
	}

	instant.time = offset < 0 ? instant.time - (uint64_t)offset :
				    subtract_or_zero(instant.time, (uint64_t)offset);
	return add(instants, instant, error);
}

/* Whether @source's clock is the one to go by at @time: no other dated source is nearer. */
static bool is_nearest(const struct sources *sources, const struct source_file *source,
		       uint64_t time)
{
	uint64_t own = distance_from_events(source, time);

	for (size_t i = 0; i < sources->count && own; i++) {
		const struct source_file *other = sources->files[i];

		if (other->boot == source->boot && other->clock.count && other->has_events &&
		    distance_from_events(other, time) + SAME_INSTANT < own)
			return false;
	}
	return true;
}

static void find_dates(const struct source_file *source, const struct moment *moment,
		       struct buffer *dates)
{
	uint64_t earliest = wall_clock_date(&source->clock, source->first);
	uint64_t latest = wall_clock_date(&source->clock, source->last);

	for (uint32_t i = 0; i < source->clock.count; i++) {
		const struct wall_point *point = &source->clock.points[i];

		if (!distance_from_events(source, point->time)) {
			earliest = MIN(earliest, point->date);
			latest = MAX(latest, point->date);
		}
	}
	moment_dates(moment, MIN(earliest, latest), MAX(earliest, latest), dates);
}

static int add_dates(const struct sources *sources, const struct source_file *source,
		     const struct moment *moment, struct instants *instants, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer dates = { 0 };

	find_dates(source, moment, &dates);
	if (dates.failed)
		return error_no_memory(error);
	if (!dates.size)
		return error_usage(error, "there is no %s in this time zone: the clocks skip it",
				   moment->typed);

	for (size_t at = 0; at < dates.size; at += sizeof(uint64_t)) {
		uint64_t date = bytes_load(dates.data + at, sizeof(date), HOST_IS_BIG_ENDIAN);
		CLEANUP(buffer_clear) struct buffer times = { 0 };

		wall_clock_times(&source->clock, date, &times);
		if (times.failed)
			return error_no_memory(error);

		for (size_t i = 0; i < times.size; i += sizeof(uint64_t)) {
			uint64_t time =
				bytes_load(times.data + i, sizeof(time), HOST_IS_BIG_ENDIAN);
			/* A skipped time means the step, but one from 1970 skips them all. */
			bool far =
				distance(wall_clock_date(&source->clock, time), date) > DAY_NS / 2;

			if ((far && moment->kind == MOMENT_DAILY) ||
			    !is_nearest(sources, source, time))
				continue;
			if (add(instants, (struct instant){ source, time, 0 }, error) < 0)
				return -1;
		}
	}
	return 0;
}

/* Of a session's many triggers, the latest is meant. */
static int add_trigger(const struct sources *sources, const struct source_file *source,
		       struct instants *instants, struct error *error)
{
	struct instant instant = { source, source->trace.header.trigger.time, 0 };

	if (!instant.time)
		return 0;
	if (!source->sequence || !instants->count || !instants->all[0].source->sequence)
		return add(instants, instant, error);

	if (source->boot == instants->all[0].source->boot ?
		    instant.time > instants->all[0].time :
		    sources_boot_is_later(sources, source, instants->all[0].source))
		instants->all[0] = instant;
	return 0;
}

static const char *why_undated(const struct source_file *source)
{
	return header_counts_nanoseconds(&source->trace.header) ?
		       "its recorder did not measure the time of day" :
		       "its clock counts ticks, which have no time of day";
}

static int add_source(struct sources *sources, const struct source_file *source,
		      const struct moment *moment, struct instants *instants, struct error *error)
{
	if (moment->kind == MOMENT_TRIGGER)
		return add_trigger(sources, source, instants, error);
	if (moment->kind == MOMENT_TIMESTAMP)
		return add_timestamp(source, moment, instants, error);
	if (source->clock.count)
		return add_dates(sources, source, moment, instants, error);

	if (source->sequence) {
		sources_warn(sources, "%s was not searched: %s", source->name, why_undated(source));
		return 0;
	}

	error_set(error, "cannot find %s in %s: %s; give a timestamp as `flyrec report` prints it",
		  moment->typed, source->name, why_undated(source));
	return sources_explain(sources, error);
}

int instants_find(struct sources *sources, const struct moment *moment, struct instants *instants,
		  struct error *error)
{
	for (size_t i = 0; i < sources->count; i++)
		if (sources->files[i]->has_events &&
		    add_source(sources, sources->files[i], moment, instants, error) < 0)
			return -1;
	if (instants->count)
		return 0;

	if (moment->kind == MOMENT_TRIGGER)
		error_set(error, "no source holds the time of a trigger");
	else
		error_set(error, "no source has events at %s", moment->typed);
	return sources_explain(sources, error);
}

static uint64_t distance_from_sources(const struct instant *instant, const struct sources *sources)
{
	uint64_t least = UINT64_MAX;

	for (size_t i = 0; i < sources->count; i++)
		if (sources->files[i]->boot == instant->source->boot &&
		    sources->files[i]->has_events)
			least = MIN(least, distance_from_events(sources->files[i], instant->time));
	return least;
}

void instants_keep_nearest(struct instants *instants, const struct sources *sources)
{
	uint64_t least = UINT64_MAX;
	size_t kept = 0;

	for (size_t i = 0; i < instants->count; i++) {
		uint64_t own = distance_from_sources(&instants->all[i], sources);

		if (own < least)
			kept = 0;
		least = MIN(least, own);
		if (own == least)
			instants->all[kept++] = instants->all[i];
	}
	instants->count = kept;
}

void instants_clear(struct instants *instants)
{
	free(instants->all);
	*instants = (struct instants){ 0 };
}
