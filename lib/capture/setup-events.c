/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Enables a buffer's events, with their filters and kernel triggers. */
#include "base/mistakes.h"
#include "capture/setup.h"
#include "kernel/controls.h"
#include "kernel/events.h"
#include "options/resolve.h"

static int filter_and_trigger(const struct setup *setup, struct instance *instance,
			      const struct selection *selection, const struct strlist *events,
			      struct error *error)
{
	size_t unfiltered = 0;

	if (selection->filter &&
	    events_set_filter(instance, events, selection->filter, &unfiltered, error) < 0)
		return -1;
	if (unfiltered)
		progress_warn(
			setup->source->progress,
			"%zu events of %s lack the fields of the filter '%s', and are not filtered",
			unfiltered, selection->pattern, selection->filter);

	for (size_t i = 0; i < selection->triggers.count; i++)
		if (events_add_trigger(instance, events, selection->triggers.items[i], error) < 0)
			return -1;

	return 0;
}

static int apply_selection(const struct setup *setup, struct instance *instance,
			   const struct selection *selection, struct strlist *chosen,
			   struct error *error)
{
	CLEANUP(strlist_clear) struct strlist events = { 0 };
	int result =
		resolve_selection(selection, setup->probe_group, &setup->catalog, &events, error);

	strlist_sort_unique(&events);
	if (result == 0)
		result = filter_and_trigger(setup, instance, selection, &events, error);

	if (selection->excluded)
		strlist_remove_all(chosen, &events);
	else if (result == 0 && strlist_add_all(chosen, &events) < 0)
		result = error_no_memory(error);

	strlist_sort_unique(chosen);
	return result;
}

int setup_events(const struct setup *setup, struct instance *instance,
		 const struct buffer_settings *buffer, struct error *error)
{
	const struct settings *settings = setup->settings;
	struct mistakes mistakes = { 0 };
	CLEANUP(strlist_clear) struct strlist chosen = { 0 };
	int result = 0;

	if (buffer == &settings->buffers[0])
		result = resolve_defaults(settings, &setup->catalog, &chosen, error);
	mistakes_note(&mistakes, result, error);

	for (size_t i = 0; i < buffer->selection_count && !mistakes.fatal; i++) {
		result = apply_selection(setup, instance, &buffer->selections[i], &chosen, error);
		mistakes_note(&mistakes, result, error);
	}

	result = mistakes_report(&mistakes, error);
	if (result == 0 && buffer->stacks)
		result = control_set(instance, "options/stacktrace", "1", error);
	return result < 0 ? -1 : events_enable(instance, &chosen, error);
}
