/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Enables a buffer's events, with their filters and kernel triggers. */
#include <string.h>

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

static int choose_events(const struct setup *setup, struct instance *instance,
			 const struct buffer_settings *buffer, struct strlist *chosen,
			 struct error *error)
{
	const struct settings *settings = setup->settings;
	struct mistakes mistakes = { 0 };
	int result = 0;

	if (buffer == &settings->buffers[0])
		result = resolve_defaults(settings, &setup->catalog, chosen, error);
	mistakes_note(&mistakes, result, error);

	for (size_t i = 0; i < buffer->selection_count && !mistakes.fatal; i++) {
		result = apply_selection(setup, instance, &buffer->selections[i], chosen, error);
		mistakes_note(&mistakes, result, error);
	}

	strlist_sort_unique(chosen);
	return mistakes_report(&mistakes, error);
}

int setup_events(const struct setup *setup, struct instance *instance,
		 const struct buffer_settings *buffer, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist chosen = { 0 };
	int result = choose_events(setup, instance, buffer, &chosen, error);

	if (result == 0 && buffer->stacks)
		result = control_set(instance, "options/stacktrace", "1", error);
	return result < 0 ? -1 : events_enable(instance, &chosen, error);
}

/* The kernel lists it while it has a marker trigger, and refuses to disable it. */
static bool is_marker_event(const char *event, UNUSED const void *context)
{
	return strcmp(event, MARKER_EVENT) == 0;
}

int setup_keep_only(struct instance *instance, const struct strlist *kept, struct strlist *disabled,
		    struct error *error)
{
	CLEANUP(strlist_clear) struct strlist others = { 0 };

	if (events_get_enabled(instance, &others, error) < 0)
		return -1;

	strlist_remove_all(&others, kept);
	strlist_remove_if(&others, is_marker_event, NULL);
	if (strlist_add_all(disabled, &others) < 0)
		return error_no_memory(error);
	strlist_sort_unique(disabled);
	return events_disable(instance, &others, error);
}

/* Takes the filter from each chosen event that no selection filters any more. */
static int drop_stale_filters(const struct setup *setup, struct instance *instance,
			      const struct buffer_settings *buffer, const struct strlist *chosen,
			      struct error *error)
{
	CLEANUP(strlist_clear) struct strlist filtered = { 0 };
	size_t unfiltered;

	for (size_t i = 0; i < buffer->selection_count; i++)
		if (buffer->selections[i].filter &&
		    resolve_selection(&buffer->selections[i], setup->probe_group, &setup->catalog,
				      &filtered, error) < 0)
			return -1;
	strlist_sort_unique(&filtered);

	for (size_t i = 0; i < chosen->count; i++) {
		const struct strlist one = { .items = &chosen->items[i], .count = 1 };
		CLEANUP(buffer_clear) struct buffer filter = { 0 };

		if (!strlist_sorted_contains(&filtered, one.items[0]) &&
		    (event_get_filter(instance, one.items[0], &filter, error) < 0 ||
		     (filter.size &&
		      events_set_filter(instance, &one, "0", &unfiltered, error) < 0)))
			return -1;
	}
	return 0;
}

/* The main buffer also has the triggers' events, so setup_trigger_events() disables the others. */
int setup_events_again(struct setup *setup, struct instance *instance,
		       const struct buffer_settings *buffer, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist of_other = { 0 };
	bool is_main = buffer == &setup->settings->buffers[0];
	struct strlist *chosen = is_main ? &setup->chosen : &of_other;

	if (choose_events(setup, instance, buffer, chosen, error) < 0 ||
	    drop_stale_filters(setup, instance, buffer, chosen, error) < 0 ||
	    events_enable(instance, chosen, error) < 0)
		return -1;
	if (is_main && settings_triggers_use_events(setup->settings))
		return 0;
	return setup_keep_only(instance, chosen, setup->disabled, error);
}
