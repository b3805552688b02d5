/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "convert/sieve.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/table.h"
#include "convert/fields.h"
#include "convert/filter.h"
#include "format/selection.h"

enum choice { UNNAMED, INCLUDED, EXCLUDED };

struct rule {
	enum choice choice;
	bool is_stack;
	struct filter **filters;
	size_t filter_count;
	const struct tep_format_field *other_task; /* that the event wakes or switches to */
};

struct flow {
	struct loss loss;
	bool dropped_last;
};

struct sieve {
	const struct query *query;
	const struct header *header;
	struct decoder *decoder;
	bool keeps_all;
	bool has_includes;
	struct counts pids;
	struct flow *flows; /* by stream */
	struct rule unknown;
	struct table rules; /* by "system:name" */
	const struct rule *by_id[EVENT_IDS];
};

/* The picks so far. */
struct picker {
	struct strlist available;
	struct strlist latest; /* the events that the last -e named */
	bool excluding;
	struct strlist *warnings;
};

static struct rule *rule_for(struct sieve *sieve, const char *name, struct tep_event **type)
{
	struct rule *rule = table_add(&sieve->rules, name, strlen(name));

	*type = decoder_type_named(sieve->decoder, name);
	if (rule && *type)
		sieve->by_id[(*type)->id] = rule;
	return rule;
}

static int pick_events(struct sieve *sieve, struct picker *picker, const char *pattern,
		       struct error *error)
{
	if (!selection_finds(&picker->available, pattern)) {
		error_usage(error, "-e %.64s: the trace has no such event", pattern);
		selection_suggest(&picker->available, pattern, error);
		return -1;
	}

	strlist_clear(&picker->latest);
	if (selection_add(&picker->available, pattern, &picker->latest) < 0)
		return error_no_memory(error);

	sieve->has_includes |= !picker->excluding;
	for (size_t i = 0; i < picker->latest.count; i++) {
		struct tep_event *type;
		struct rule *rule = rule_for(sieve, picker->latest.items[i], &type);

		if (!rule)
			return error_no_memory(error);
		rule->choice = picker->excluding ? EXCLUDED : INCLUDED;
	}
	return 0;
}

/* Returns 0 if the event lacks a field that the filter has, which @error then names. */
static int add_filter(struct sieve *sieve, const char *name, const char *text, struct error *error)
{
	struct tep_event *type;
	struct rule *rule = rule_for(sieve, name, &type);
	struct filter **filters =
		rule ? array_make_room(rule->filters, rule->filter_count, sizeof(struct filter *)) :
		       NULL;

	if (!filters)
		return error_no_memory(error);
	rule->filters = filters;
	if (!type)
		return error_set(error, "the format of %s cannot be read", name) + 1;

	filters[rule->filter_count] = filter_new(text, sieve->decoder, type, error);
	if (!filters[rule->filter_count])
		return error->code == ENOENT ? 0 : -1;

	rule->filter_count++;
	rule->choice = INCLUDED;
	return 1;
}

/* Without -e, the filter chooses the events: those that have its fields. */
static int pick_filter(struct sieve *sieve, struct picker *picker, const char *text,
		       struct error *error)
{
	const struct strlist *names = picker->latest.count ? &picker->latest : &picker->available;
	struct error cause = { .message = "the trace has no events" };
	size_t filtered = 0;
	int added = 0;

	if (picker->excluding)
		return error_usage(error, "-f cannot follow -v: left-out events have no filter");

	for (size_t i = 0; i < names->count && added >= 0; i++) {
		added = add_filter(sieve, names->items[i], text, &cause);
		filtered += added > 0;
	}
	if (added < 0 || !filtered)
		return error_usage(error, "-f '%.200s': %s", text, cause.message);

	sieve->has_includes = true;
	if (filtered < picker->latest.count)
		strlist_add(
			picker->warnings,
			text_printf("%zu events lack the fields of '%.200s', and are not filtered",
				    names->count - filtered, text)
				.text);
	return 0;
}

static int pick_all(struct sieve *sieve, struct picker *picker, struct error *error)
{
	const struct strlist *picks = &sieve->query->picks;
	int result = 0;

	if (decoder_list_types(sieve->decoder, &picker->available) < 0)
		return error_no_memory(error);

	for (size_t i = 0; i < picks->count && result == 0; i += 2) {
		if (strcmp(picks->items[i], "event") == 0)
			result = pick_events(sieve, picker, picks->items[i + 1], error);
		else if (strcmp(picks->items[i], "filter") == 0)
			result = pick_filter(sieve, picker, picks->items[i + 1], error);
		else
			picker->excluding = true;
	}
	return result;
}

/* As in the kernel, a task's own events include the switch to it and its wakeups. */
static int note_special_events(struct sieve *sieve, struct error *error)
{
	static const struct {
		const char *name;
		const char *other_task; /* NULL for a stack */
	} special[] = {
		{ "sched:sched_switch", "next_pid" }, { "sched:sched_wakeup", "pid" },
		{ "sched:sched_wakeup_new", "pid" },  { "sched:sched_waking", "pid" },
		{ "ftrace:kernel_stack", NULL },      { "ftrace:user_stack", NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(special); i++) {
		struct tep_event *type;
		struct rule *rule = rule_for(sieve, special[i].name, &type);

		if (!rule)
			return error_no_memory(error);

		rule->is_stack = !special[i].other_task;
		if (type && special[i].other_task)
			rule->other_task = tep_find_field(type, special[i].other_task);
	}
	return 0;
}

static int prepare(struct sieve *sieve, struct strlist *warnings, struct error *error)
{
	const struct strlist *pids = &sieve->query->pids;
	struct picker picker = { .warnings = warnings };
	int result = pick_all(sieve, &picker, error);

	strlist_clear(&picker.available);
	strlist_clear(&picker.latest);
	if (result < 0)
		return -1;

	for (size_t i = 0; i < pids->count; i++)
		if (!counts_add(&sieve->pids, (uint32_t)strtoul(pids->items[i], NULL, 10)))
			return error_no_memory(error);

	sieve->flows = calloc(sieve->header->stream_count + 1, sizeof(*sieve->flows));
	if (!sieve->flows)
		return error_no_memory(error);
	for (uint32_t stream = 0; stream < sieve->header->stream_count; stream++)
		sieve_end_stream(sieve, stream);
	return note_special_events(sieve, error);
}

struct sieve *sieve_new(const struct query *query, const struct header *header,
			struct decoder *decoder, struct strlist *warnings, struct error *error)
{
	struct sieve *sieve = alloc_zeroed(sizeof(*sieve), error);

	if (!sieve)
		return NULL;

	sieve->query = query;
	sieve->header = header;
	sieve->decoder = decoder;
	sieve->rules.value_size = sizeof(struct rule);
	sieve->keeps_all = !query_limits_events(query);
	if (!sieve->keeps_all && prepare(sieve, warnings, error) < 0) {
		sieve_free(sieve);
		return NULL;
	}
	return sieve;
}

void sieve_free(struct sieve *sieve)
{
	if (!sieve)
		return;

	for (struct rule *rule = table_first(&sieve->rules); rule; rule = table_next(rule)) {
		for (size_t i = 0; i < rule->filter_count; i++)
			filter_free(rule->filters[i]);
		free(rule->filters);
	}
	table_clear(&sieve->rules);
	counts_clear(&sieve->pids);
	free(sieve->flows);
	free(sieve);
}

static bool has_pid(const struct sieve *sieve, uint64_t pid)
{
	return pid < COUNTS_LIMIT && counts_get(&sieve->pids, (uint32_t)pid);
}

static bool is_wanted(const struct sieve *sieve, const struct trace_event *event, uint32_t cpu)
{
	const struct rule *rule =
		sieve->by_id[event->id] ? sieve->by_id[event->id] : &sieve->unknown;

	if (rule->choice == EXCLUDED)
		return false;
	if (rule->choice == UNNAMED && rule->is_stack)
		return !sieve->flows[event->stream].dropped_last;
	if (rule->choice == UNNAMED && sieve->has_includes)
		return false;

	if (sieve->query->pids.count && !has_pid(sieve, (uint32_t)event->pid) &&
	    !(rule->other_task && has_pid(sieve, field_integer(rule->other_task, event))))
		return false;

	for (size_t i = 0; i < rule->filter_count; i++)
		if (!filter_matches(rule->filters[i], event, cpu))
			return false;
	return true;
}

bool sieve_keeps(struct sieve *sieve, struct trace_event *event)
{
	struct flow *flow;
	uint32_t cpu;

	if (sieve->keeps_all)
		return true;

	cpu = event->stream % sieve->header->cpu_count;
	if (sieve->query->has_cpus && !cpus_has(&sieve->query->cpus, cpu))
		return false;

	flow = &sieve->flows[event->stream];
	loss_add(&flow->loss, event->loss);
	flow->dropped_last = !is_wanted(sieve, event, cpu);
	if (flow->dropped_last)
		return false;

	event->loss = flow->loss;
	flow->loss = (struct loss){ 0 };
	return true;
}

struct loss sieve_end_stream(struct sieve *sieve, uint32_t stream)
{
	struct loss left = { 0 };

	if (!sieve->keeps_all) {
		left = sieve->flows[stream].loss;
		sieve->flows[stream] = (struct flow){ .dropped_last = sieve->has_includes ||
								      sieve->query->pids.count };
	}
	return left;
}
