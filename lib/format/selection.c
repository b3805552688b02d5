/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/selection.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "base/text.h"

struct event_name {
	char system[2 * NAME_MAX + 2];
	const char *name; /* NULL if there was no separator */
};

static bool split(const char *text, struct event_name *out)
{
	bool fits = text_format(out->system, sizeof(out->system), "%s", text);
	char *separator = strpbrk(out->system, ":/");

	out->name = separator ? separator + 1 : NULL;
	if (separator)
		*separator = '\0';
	return fits;
}

static bool part_matches(const char *pattern, const char *part)
{
	return !*pattern || fnmatch(pattern, part, 0) == 0;
}

static bool matches(const struct event_name *pattern, const struct event_name *event)
{
	if (pattern->name)
		return part_matches(pattern->system, event->system) &&
		       part_matches(pattern->name, event->name);

	return strcmp(pattern->system, "all") == 0 ||
	       fnmatch(pattern->system, event->system, 0) == 0 ||
	       fnmatch(pattern->system, event->name, 0) == 0;
}

bool selection_suggest(const struct strlist *available, const char *pattern, struct error *error)
{
	struct event_name wanted;
	bool fits = split(pattern, &wanted);
	struct suggestion by_name = { .typed = wanted.name ? wanted.name : wanted.system };
	struct suggestion by_system = { .typed = wanted.system };
	const char *event = NULL, *system = NULL;

	for (size_t i = 0; i < available->count && fits; i++) {
		struct event_name candidate;

		if (!split(available->items[i], &candidate) || !candidate.name)
			continue;
		if (suggestion_offer(&by_name, candidate.name))
			event = available->items[i];
		if (suggestion_offer(&by_system, candidate.system))
			system = available->items[i];
	}

	if (event)
		error_append(error, " (did you mean %s?)", event);
	else if (system && by_system.distance)
		error_append(error, " (did you mean %.*s?)", (int)strcspn(system, ":"), system);
	else
		return false;
	return true;
}

static bool means(const struct event_name *pattern, const char *available)
{
	struct event_name event;

	return split(available, &event) && event.name && matches(pattern, &event);
}

bool selection_finds(const struct strlist *available, const char *pattern)
{
	struct event_name wanted;
	bool fits = split(pattern, &wanted);

	for (size_t i = 0; i < available->count && fits; i++)
		if (means(&wanted, available->items[i]))
			return true;
	return false;
}

int selection_check(const struct strlist *available, const char *pattern, struct error *error)
{
	struct event_name wanted;

	if (!split(pattern, &wanted))
		return error_usage(error, "cannot enable %.40s...: the name is too long", pattern);
	if (selection_finds(available, pattern))
		return 0;

	error_usage(error, "cannot enable %s: no such event", pattern);
	if (!selection_suggest(available, pattern, error))
		error_append(error, " (`flyrec list events` shows what this kernel has)");
	return -1;
}

int selection_add(const struct strlist *available, const char *pattern, struct strlist *chosen)
{
	struct event_name wanted;
	bool fits = split(pattern, &wanted);

	for (size_t i = 0; i < available->count && fits; i++)
		if (means(&wanted, available->items[i]) &&
		    strlist_add(chosen, available->items[i]) < 0)
			return -1;

	return 0;
}
