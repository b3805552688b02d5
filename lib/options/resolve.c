/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "options/resolve.h"

#include "base/mistakes.h"
#include "base/text.h"
#include "options/options.h"

static int add_probe(const struct probe *probe, const char *group, struct strlist *events,
		     struct error *error)
{
	return strlist_add(events, probe_event(probe, group).text) < 0 ? error_no_memory(error) : 0;
}

int resolve_load_catalog(struct catalog *catalog, const struct tracing *tracing,
			 const struct settings *settings, const char *group, struct error *error)
{
	if (catalog_load(catalog, tracing, error) < 0)
		return -1;

	for (size_t i = 0; i < settings->buffer_count; i++) {
		const struct buffer_settings *buffer = &settings->buffers[i];

		for (size_t j = 0; j < buffer->selection_count; j++)
			if (!buffer->selections[j].pattern &&
			    add_probe(&buffer->selections[j].probe, group, &catalog->events,
				      error) < 0)
				return -1;
	}

	return 0;
}

static void check_choice(const char *what, const struct strlist *offered, const char *name,
			 struct mistakes *mistakes)
{
	struct error error;

	if (name)
		mistakes_note(mistakes, catalog_check(what, offered, name, &error), &error);
}

int resolve_check(const struct settings *settings, const struct catalog *catalog,
		  struct error *error)
{
	struct mistakes mistakes = { 0 };
	struct error cause;

	for (size_t i = 0; i < settings->buffer_count; i++) {
		const struct buffer_settings *buffer = &settings->buffers[i];

		check_choice("tracer", &catalog->tracers, buffer->tracer, &mistakes);
		for (size_t j = 0; j < buffer->selection_count && !settings->ignore_missing; j++)
			if (buffer->selections[j].pattern &&
			    selection_check(&catalog->events, buffer->selections[j].pattern,
					    &cause) < 0)
				mistakes_add_at(&mistakes, "", &cause);
	}

	for (size_t i = 0; i < settings->trigger_count; i++)
		if (settings->triggers[i].kind == TRIGGER_EVENT &&
		    selection_check(&catalog->events, settings->triggers[i].subject, &cause) < 0)
			mistakes_add_at(&mistakes, "", &cause);

	check_choice("clock", &catalog->clocks, settings->clock, &mistakes);
	return mistakes_report(&mistakes, error);
}

int resolve_check_option(const struct settings *settings, const char *key, const char *value,
			 const struct catalog *catalog, struct error *error)
{
	CLEANUP(settings_clear) struct settings alone;

	settings_init(&alone);
	option_apply(&alone, key, value, IGNORE_ERROR);
	alone.ignore_missing = settings->ignore_missing;
	return resolve_check(&alone, catalog, error);
}

int resolve_selection(const struct selection *selection, const char *group,
		      const struct catalog *catalog, struct strlist *events, struct error *error)
{
	if (!selection->pattern)
		return add_probe(&selection->probe, group, events, error);
	if (selection_add(&catalog->events, selection->pattern, events) < 0)
		return error_no_memory(error);
	return 0;
}

int resolve_defaults(const struct settings *settings, const struct catalog *catalog,
		     struct strlist *events, struct error *error)
{
	if (!settings->adopt && settings_use_default_events(settings) &&
	    (selection_add(&catalog->events, "sched:*", events) < 0 ||
	     selection_add(&catalog->events, "irq:*", events) < 0))
		return error_no_memory(error);
	return 0;
}
