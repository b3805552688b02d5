/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/periods.h"

/* With more than these, nothing is taken to be recorded. */
#define MOST_ITEMS 2048
#define MOST_LISTING_MEMORY (64 * MIB)

struct reading {
	struct periods *periods;
	const struct header *header;
	const struct scope_item *items[MOST_ITEMS]; /* those that matter */
	size_t count;
	bool states_events;
};

static bool is_limit(const struct scope_item *item)
{
	return item->kind != SCOPE_EVENT && item->kind != SCOPE_TRACER;
}

static bool limits_tasks(const struct scope_item *item)
{
	return item->kind == SCOPE_CGROUP ||
	       (item->kind == SCOPE_TASKS && strcmp(item->value, SCOPE_UNKNOWN) != 0);
}

static bool lacks_cpus(const struct scope_item *item, const struct header *header)
{
	return item->kind == SCOPE_CPUS && scope_item_limits(item, header->cpu_count);
}

/* Of the buffers that have an event, one that sees all tasks and CPUs is best. */
static void choose_buffers(struct reading *reading, const struct coverage *coverage)
{
	uint32_t *buffers = reading->periods->buffers;
	bool is_limited[HEADER_MAX_BUFFERS + 1] = { 0 }, may_be_limited = false;

	for (size_t i = 0; i < coverage->scope_count; i++) {
		const struct scope_item *item = &coverage->scope[i];

		may_be_limited |= item->kind == SCOPE_TASKS && !limits_tasks(item);
		reading->states_events |= !is_limit(item);
		if (item->buffer <= HEADER_MAX_BUFFERS)
			is_limited[item->buffer] |=
				limits_tasks(item) || lacks_cpus(item, reading->header);
	}
	reading->periods->is_stated = reading->states_events && !may_be_limited;

	for (size_t i = 0; i < coverage->scope_count && reading->periods->is_stated; i++) {
		const struct scope_item *item = &coverage->scope[i];
		enum known_kind kind =
			item->kind == SCOPE_EVENT ? known_kind_named(item->value) : KNOWN_NONE;

		if (kind && item->buffer <= HEADER_MAX_BUFFERS &&
		    (buffers[kind] == NO_BUFFER ||
		     (is_limited[buffers[kind]] && !is_limited[item->buffer])))
			buffers[kind] = item->buffer;
	}
}

static bool matters(const struct periods *periods, const struct scope_item *item)
{
	enum known_kind own =
		item->kind == SCOPE_EVENT ? known_kind_named(item->value) : KNOWN_NONE;

	if (!is_limit(item))
		return own && (!periods->is_stated || periods->buffers[own] == item->buffer);
	if (item->kind == SCOPE_NOT_TASKS && strcmp(item->filter, "functions") == 0)
		return false;

	for (enum known_kind kind = KNOWN_SWITCH; kind < KNOWN_STACK; kind++)
		if (periods->buffers[kind] == item->buffer)
			return true;
	return !periods->is_stated;
}

static int compare_periods(const void *one, const void *other)
{
	return compare_numbers(((const struct period *)one)->from,
			       ((const struct period *)other)->from);
}

static int find_boundaries(const struct reading *reading)
{
	struct periods *periods = reading->periods;
	struct period *all = periods->all = calloc(2 * reading->count + 1, sizeof(*all));
	size_t count = 1;

	if (!all)
		return -1;

	for (size_t i = 0; i < reading->count; i++) {
		all[count++].from = reading->items[i]->from;
		all[count++].from = reading->items[i]->to + 1;
	}
	qsort(all, count, sizeof(*all), compare_periods);

	for (size_t i = 0; i < count; i++)
		if (!i || all[i].from != all[periods->count - 1].from)
			all[periods->count++] = all[i];
	return 0;
}

static int add_task_list(struct periods *periods, uint32_t index, const struct scope_item *item)
{
	bool is_exact =
		item->kind == SCOPE_TASKS && !*item->filter && strcmp(item->value, SCOPE_SOME) != 0;
	const char *at = item->kind == SCOPE_TASKS ? item->value : "";
	char *end;

	periods->all[index].task_limits++;
	periods->all[index].exact_lists += is_exact;
	periods->all[index].follows_cgroup |= item->kind == SCOPE_CGROUP;

	for (; periods->listings.memory < MOST_LISTING_MEMORY; at = end) {
		struct task_key key = { (int32_t)strtol(at, &end, 10), index };
		struct listing *listing;

		if (end == at)
			break;
		listing = table_add(&periods->listings, &key, sizeof(key));
		if (!listing)
			return -1;
		listing->lists++;
		listing->exact_lists += is_exact;
	}
	return 0;
}

/* A request's events that have one filter come in pairs all the same. */
static void settle_filters(struct period *period, const char *const filters[KNOWN_KINDS])
{
	for (enum known_kind kind = KNOWN_SWITCH; kind < KNOWN_STACK; kind++)
		period->records[kind] = filters[kind] && !*filters[kind];

	if (filters[KNOWN_ISSUE] && filters[KNOWN_COMPLETE] &&
	    (!*filters[KNOWN_COMPLETE] ||
	     strcmp(filters[KNOWN_ISSUE], filters[KNOWN_COMPLETE]) == 0))
		period->records[KNOWN_ISSUE] = period->records[KNOWN_COMPLETE] = true;
}

static int describe_period(const struct reading *reading, uint32_t index)
{
	struct period *period = &reading->periods->all[index];
	const char *filters[KNOWN_KINDS];

	for (size_t kind = 0; kind < KNOWN_KINDS; kind++)
		filters[kind] = reading->states_events ? NULL : "";

	for (size_t i = 0; i < reading->count; i++) {
		const struct scope_item *item = reading->items[i];

		if (item->from > period->from || item->to < period->from)
			continue;
		if (item->kind == SCOPE_EVENT)
			filters[known_kind_named(item->value)] = item->filter;
		if (limits_tasks(item) && add_task_list(reading->periods, index, item) < 0)
			return -1;
		period->lacks_cpus |= lacks_cpus(item, reading->header);
		period->excludes_tasks |= item->kind == SCOPE_NOT_TASKS;
	}

	settle_filters(period, filters);
	period->records[KNOWN_STACK] = true;
	return 0;
}

/* The files of a series, and successive dumps, each state the same scope from their own start. */
static void join_equal_periods(struct periods *periods)
{
	size_t kept = 1;

	for (size_t i = 1; i < periods->count && !periods->listings.memory; i++) {
		const struct period *before = &periods->all[kept - 1], *period = &periods->all[i];

		if (memcmp(before->records, period->records, sizeof(period->records)) != 0 ||
		    before->lacks_cpus != period->lacks_cpus ||
		    before->excludes_tasks != period->excludes_tasks || before->task_limits ||
		    period->task_limits)
			periods->all[kept++] = *period;
	}
	if (!periods->listings.memory)
		periods->count = kept;
}

int periods_read(struct periods *periods, const struct trace_set *set)
{
	const struct coverage *coverage = trace_set_coverage(set);
	struct reading reading = { periods, .header = trace_set_header(set) };

	*periods = (struct periods){ .listings.value_size = sizeof(struct listing) };
	memset(periods->buffers, 0xff, sizeof(periods->buffers));
	choose_buffers(&reading, coverage);

	for (size_t i = 0; i < coverage->scope_count && reading.count < MOST_ITEMS; i++)
		if (matters(periods, &coverage->scope[i]))
			reading.items[reading.count++] = &coverage->scope[i];
	if (reading.count == MOST_ITEMS) {
		reading.count = 0;
		reading.states_events = true;
	}

	if (find_boundaries(&reading) < 0)
		return -1;
	for (uint32_t index = 0; index < periods->count; index++)
		if (describe_period(&reading, index) < 0)
			return -1;
	join_equal_periods(periods);
	return 0;
}

void periods_clear(struct periods *periods)
{
	free(periods->all);
	table_clear(&periods->listings);
}

bool periods_advance(const struct periods *periods, uint32_t *index, uint64_t time)
{
	uint32_t before = *index;

	while (*index + 1 < periods->count && periods->all[*index + 1].from <= time)
		++*index;
	return *index != before;
}
