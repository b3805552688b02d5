/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "query/range.h"

#include <string.h>

#include "query/instants.h"

/* A reading of the query's times under which some source has events. */
struct fit {
	struct range range;
	const struct source_file *source;
	uint64_t time; /* to name it by */
};

struct search {
	struct sources *sources;
	const struct query *query;
	struct fit fits[2];
	size_t fit_count; /* may be more than are kept */
	bool backwards;	  /* in some reading, --to came before --from */
	bool forwards;
};

static void offer(struct search *search, struct range range, uint64_t time)
{
	for (size_t i = 0; i < search->sources->count; i++) {
		const struct source_file *source = search->sources->files[i];

		if (!range_touches(&range, source))
			continue;
		if (search->fit_count < ARRAY_SIZE(search->fits))
			search->fits[search->fit_count] = (struct fit){ range, source, time };
		search->fit_count++;
		return;
	}
}

static uint64_t add_or_most(uint64_t time, uint64_t amount)
{
	return MIN(time, UINT64_MAX - amount) + amount;
}

static uint64_t as_start(const struct instant *instant)
{
	return subtract_or_zero(instant->time, instant->slack);
}

static uint64_t as_end(const struct instant *instant)
{
	return add_or_most(instant->time, subtract_or_zero(instant->slack, 1));
}

static int second_of_day(const struct moment *moment)
{
	return (moment->local.tm_hour * 60 + moment->local.tm_min) * 60 + moment->local.tm_sec;
}

/* 23:59 to 00:01 passes midnight, but 12:01 to 12:00 is a slip. */
static uint64_t longest_range(const struct moment *from, const struct moment *to)
{
	if (from->kind != MOMENT_DAILY && to->kind != MOMENT_DAILY)
		return UINT64_MAX;
	if (from->kind == to->kind && second_of_day(to) <= second_of_day(from))
		return DAY_NS / 2;
	return DAY_NS - 1;
}

static int search_between(struct search *search, struct error *error)
{
	const struct query *query = search->query;
	CLEANUP(instants_clear) struct instants starts = { 0 };
	CLEANUP(instants_clear) struct instants ends = { 0 };
	uint64_t longest = longest_range(&query->from, &query->to);

	if (instants_find(search->sources, &query->from, &starts, error) < 0 ||
	    instants_find(search->sources, &query->to, &ends, error) < 0)
		return -1;

	for (const struct instant *start = starts.all; start < starts.all + starts.count; start++) {
		for (const struct instant *end = ends.all; end < ends.all + ends.count; end++) {
			struct range range = { start->source->boot, as_start(start), as_end(end) };

			if (end->source->boot != range.boot)
				continue;

			search->backwards |= range.to < range.from;
			if (range.to < range.from || range.to - range.from > longest)
				continue;

			search->forwards = true;
			offer(search, range, start->time);
		}
	}
	return 0;
}

static int search_beside(struct search *search, const struct moment *moment, struct error *error)
{
	const struct query *query = search->query;
	CLEANUP(instants_clear) struct instants instants = { 0 };
	uint64_t reach = query->span ? query->span : UINT64_MAX;

	if (instants_find(search->sources, moment, &instants, error) < 0)
		return -1;
	/* Without another end, each earlier day's 12:00 would fit as well. */
	if (!query->span && moment->kind == MOMENT_DAILY)
		instants_keep_nearest(&instants, search->sources);

	for (const struct instant *at = instants.all; at < instants.all + instants.count; at++) {
		struct range range = { at->source->boot, as_start(at), as_end(at) };

		if (moment == &query->around) {
			range.from = subtract_or_zero(at->time, reach / 2);
			range.to = add_or_most(at->time, reach / 2);
		} else if (moment == &query->from) {
			range.to = add_or_most(at->time, reach);
		} else {
			range.from = subtract_or_zero(at->time, reach);
		}
		offer(search, range, at->time);
	}
	return 0;
}

static void search_last(struct search *search)
{
	const struct source_file *latest = NULL;

	for (size_t i = 0; i < search->sources->count; i++) {
		const struct source_file *source = search->sources->files[i];

		if (source->has_events &&
		    (!latest || (source->boot == latest->boot ?
					 source->last > latest->last :
					 sources_boot_is_later(search->sources, source, latest))))
			latest = source;
	}

	if (latest)
		offer(search,
		      (struct range){ latest->boot,
				      subtract_or_zero(latest->last, search->query->last),
				      UINT64_MAX },
		      latest->last);
}

static int search_all(struct search *search, struct error *error)
{
	const struct query *query = search->query;

	if (query->from.kind && query->to.kind)
		return search_between(search, error);
	if (query->from.kind || query->to.kind)
		return search_beside(search, query->from.kind ? &query->from : &query->to, error);
	if (query->around.kind)
		return search_beside(search, &query->around, error);

	if (query->last)
		search_last(search);
	for (size_t i = 0; i < search->sources->boots && !query->last; i++)
		offer(search, (struct range){ i, 0, UINT64_MAX }, 0);
	return 0;
}

static const char *why_apart(const struct header *one, const struct header *other)
{
	if (!*one->boot_id || !*other->boot_id)
		return "are not known to be from one boot";
	return strcmp(one->boot_id, other->boot_id) == 0 ? "have different clocks" :
							   "are from different boots";
}

static int refuse_several(const struct search *search, struct error *error)
{
	const struct fit *one = &search->fits[0], *other = &search->fits[1];

	if (one->range.boot != other->range.boot) {
		error_set(error, "%s and %s %s, and cannot be merged; name a range in one of them",
			  one->source->name, other->source->name,
			  why_apart(&one->source->trace.header, &other->source->trace.header));
		return sources_explain(search->sources, error);
	}

	error_set(error, "the time fits %zu moments; name one by its date or its timestamp",
		  search->fit_count);
	error_add_line(error, "%s in %s", source_file_time(one->source, one->time).text,
		       one->source->name);
	return error_add_line(error, "%s in %s", source_file_time(other->source, other->time).text,
			      other->source->name);
}

/* A span on a clock that counts ticks would be taken for so many ticks. */
static int check_clock(const struct query *query, const struct source_file *source,
		       struct error *error)
{
	if ((!query->span && !query->last) || header_counts_nanoseconds(&source->trace.header))
		return 0;
	return error_set(error, "the clock of %s counts ticks, not time; use --from and --to",
			 source->name);
}

/* Only a range that passes an end of its own boot may have been meant to go on in another. */
static void warn_of_other_boots(struct sources *sources, const struct range *range)
{
	const struct source_file *other = NULL;
	bool starts_inside = false, ends_inside = false;

	for (size_t i = 0; i < sources->count; i++) {
		const struct source_file *source = sources->files[i];

		if (!source->has_events)
			continue;
		if (source->boot != range->boot) {
			other = source;
			continue;
		}
		starts_inside |= source->first <= range->from;
		ends_inside |= source->last >= range->to;
	}

	if (other && !(starts_inside && ends_inside))
		sources_warn(sources, "files of other boots or clocks, such as %s, are left out",
			     other->name);
}

int range_find(struct sources *sources, const struct query *query, struct range *range,
	       struct error *error)
{
	struct search search = { .sources = sources, .query = query };

	if (search_all(&search, error) < 0)
		return -1;
	if (search.fit_count > 1)
		return refuse_several(&search, error);

	if (search.fit_count) {
		*range = search.fits[0].range;
		if (!query->last)
			warn_of_other_boots(sources, range);
		return check_clock(query, search.fits[0].source, error);
	}

	*range = (struct range){ .to = UINT64_MAX };
	if (!query_limits_time(query))
		return 0;

	if (search.backwards && !search.forwards)
		error_usage(error, "--to %s comes before --from %s", query->to.typed,
			    query->from.typed);
	else
		error_set(error, "no source has events in that range");
	return sources_explain(sources, error);
}
