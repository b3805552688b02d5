/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "query/query.h"

#include <string.h>

#include "base/counts.h"
#include "base/mistakes.h"
#include "base/text.h"
#include "base/units.h"

#define BLANKS " \t\r\n"
#define DEFAULT_SPAN (2 * NANOSECONDS)

static int add_pids(struct strlist *tasks, const char *text, struct error *error)
{
	size_t known = tasks->count;
	int64_t pid;

	if (strlist_add_split(tasks, text, BLANKS) < 0)
		return error_no_memory(error);

	for (size_t i = known; i < tasks->count; i++)
		if (value_number(tasks->items[i], 0, COUNTS_LIMIT - 1, &pid, error) < 0)
			return -1;
	return 0;
}

static int add_name(struct strlist *tasks, const char *text, struct error *error)
{
	int length = (int)strlen(text += strspn(text, BLANKS));

	while (strchr(BLANKS, text[length - 1]))
		length--;
	if (strlist_add(tasks, text_printf("%.*s", length, text).text) < 0)
		return error_no_memory(error);
	return 0;
}

/* A name can have blanks in it, so only pids are also split at those. */
static int add_tasks(struct strlist *tasks, const char *text, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist parts = { 0 };
	size_t known = tasks->count;

	if (strlist_add_split(&parts, text, ",") < 0)
		return error_no_memory(error);

	for (size_t i = 0; i < parts.count; i++) {
		const char *part = parts.items[i];

		if ((part[strspn(part, "+-0123456789" BLANKS)] ? add_name : add_pids)(tasks, part,
										      error) < 0)
			return -1;
	}
	return known == tasks->count ? error_usage(error, "no pid or name is given") : 0;
}

static int set_cpus(struct query *query, const char *text, struct error *error)
{
	query->has_cpus = true;
	if (!cpus_parse_list(text, &query->cpus) || cpus_is_empty(&query->cpus))
		return error_usage(error, "'%.64s' is not a list of CPUs such as 0-3,8", text);
	return 0;
}

static int take_flag(struct query *query, const char *key, const char *value, struct error *error)
{
	if (strcmp(key, "from") == 0)
		return moment_parse(value, &query->from, error);
	if (strcmp(key, "to") == 0)
		return moment_parse(value, &query->to, error);
	if (strcmp(key, "around") == 0)
		return moment_parse(value, &query->around, error);
	if (strcmp(key, "at") == 0)
		return moment_parse(value, &query->at, error);
	if (strcmp(key, "against") == 0)
		return moment_parse(value, &query->against, error);
	if (strcmp(key, "span") == 0)
		return value_nanoseconds(value, &query->span, error);
	if (strcmp(key, "last") == 0)
		return value_nanoseconds(value, &query->last, error);
	if (strcmp(key, "pid") == 0)
		return add_tasks(&query->tasks, value, error);
	if (strcmp(key, "task") == 0)
		return add_tasks(&query->victims, value, error);
	if (strcmp(key, "cpus") == 0)
		return set_cpus(query, value, error);

	if (strlist_add(&query->picks, key) < 0 || strlist_add(&query->picks, value) < 0)
		return error_no_memory(error);
	return 0;
}

static void check_times(const struct query *query, struct mistakes *mistakes)
{
	bool from = query->from.kind, to = query->to.kind, around = query->around.kind;

	if (query->at.kind && (from || to || around || query->span || query->last))
		mistakes_add(mistakes, "--at goes with no other time");
	if (around && (from || to))
		mistakes_add(mistakes, "--around goes with --span, not with --from or --to");
	if (query->last && (from || to || around || query->span))
		mistakes_add(mistakes, "--last goes with no other time");
	else if (query->span && !around && from == to)
		mistakes_add(mistakes, "--span needs one of --around, --from and --to");
}

int query_parse(struct query *query, const struct strlist *flags, struct error *error)
{
	struct mistakes mistakes = { 0 };

	for (size_t i = 0; i + 1 < flags->count; i += 2)
		if (take_flag(query, flags->items[i], flags->items[i + 1], error) < 0)
			mistakes_add_at(&mistakes, text_printf("--%s: ", flags->items[i]).text,
					error);

	if (!error_is_set(&mistakes.all))
		check_times(query, &mistakes);
	if (query->around.kind && !query->span)
		query->span = DEFAULT_SPAN;
	return mistakes_report(&mistakes, error);
}

void query_clear(struct query *query)
{
	strlist_clear(&query->picks);
	strlist_clear(&query->tasks);
	strlist_clear(&query->victims);
}

bool query_limits_time(const struct query *query)
{
	return query->from.kind || query->to.kind || query->around.kind || query->last;
}

bool query_limits_events(const struct query *query)
{
	return query->picks.count || query->tasks.count || query->has_cpus;
}
