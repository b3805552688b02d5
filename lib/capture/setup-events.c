/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Enables a buffer's events, with their filters and kernel triggers. */
#include <string.h>

#include "base/mistakes.h"
#include "capture/setup.h"
#include "kernel/controls.h"
#include "kernel/events.h"
#include "options/resolve.h"

static int resolve(const struct setup *setup, const struct selection *selection,
		   struct strlist *events, struct error *error)
{
	int result =
		resolve_selection(selection, setup->probe_group, &setup->catalog, events, error);

	strlist_sort_unique(events);
	return result;
}

/* Leaves out the events that are @settled, and adds the rest to those. */
static int apply_filter(const struct setup *setup, struct instance *instance,
			const struct selection *selection, struct strlist *settled,
			struct strlist *filtered, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist events = { 0 };
	size_t matched, unfiltered;

	if (resolve(setup, selection, &events, error) < 0)
		return -1;

	matched = events.count;
	strlist_remove_all(&events, settled);
	if (strlist_add_all(settled, &events) < 0 ||
	    (selection->filter && strlist_add_all(filtered, &events) < 0))
		return error_no_memory(error);
	strlist_sort_unique(settled);
	if (!selection->filter)
		return 0;

	/* The settled events may be the only ones that have the filter's fields. */
	if (events_set_filter(instance, &events, selection->filter, &unfiltered, error) < 0 &&
	    (events.count == matched || unfiltered < events.count))
		return -1;
	if (unfiltered)
		progress_warn(
			setup->capture->progress,
			"%zu events of %s lack the fields of the filter '%s', and are not filtered",
			unfiltered, selection->pattern, selection->filter);
	return 0;
}

/*
 * An event has its last filter, unless it was left out after that. The buffer may be recording, so
 * no earlier filter is written, even for a moment. Gives the events that got one in @filtered.
 */
static int apply_filters(const struct setup *setup, struct instance *instance,
			 const struct buffer_settings *buffer, const struct strlist *of_preset,
			 struct strlist *filtered, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist settled = { 0 };
	struct mistakes mistakes = { 0 };

	/* Only a new buffer's preset events get the user's filter first, for the kernel to check.
	 */
	if (strlist_add_all(filtered, of_preset) < 0 ||
	    (setup->before && strlist_add_all(&settled, of_preset) < 0))
		return error_no_memory(error);

	for (size_t i = buffer->selection_count; i-- && !mistakes.fatal;) {
		const struct selection *selection = &buffer->selections[i];

		if (selection->filter || selection->excluded)
			mistakes_note(
				&mistakes,
				apply_filter(setup, instance, selection, &settled, filtered, error),
				error);
	}

	strlist_sort_unique(filtered);
	if (mistakes_report(&mistakes, error) < 0)
		return -1;
	return setup_filter_preset(setup, instance, buffer, of_preset, error);
}

static int apply_selection(const struct setup *setup, struct instance *instance,
			   const struct selection *selection, struct strlist *chosen,
			   struct error *error)
{
	CLEANUP(strlist_clear) struct strlist events = { 0 };
	int result = resolve(setup, selection, &events, error);

	for (size_t i = 0; i < selection->triggers.count; i++)
		for (size_t j = 0; j < events.count && result == 0; j++)
			result = event_add_trigger(instance, events.items[j],
						   selection->triggers.items[i], error);

	if (selection->excluded)
		strlist_remove_all(chosen, &events);
	else if (result == 0 && strlist_add_all(chosen, &events) < 0)
		result = error_no_memory(error);

	strlist_sort_unique(chosen);
	return result;
}

static int choose_events(const struct setup *setup, struct instance *instance,
			 const struct buffer_settings *buffer, struct strlist *chosen,
			 struct strlist *filtered, struct error *error)
{
	const struct settings *settings = setup->settings;
	CLEANUP(strlist_clear) struct strlist of_preset = { 0 };
	struct mistakes mistakes = { 0 };
	int result = setup_list_preset(setup, buffer, &of_preset, error);

	if (result == 0 && buffer == &settings->buffers[0])
		result = resolve_defaults(settings, &setup->catalog, chosen, error);
	mistakes_note(&mistakes, result, error);
	mistakes_note(&mistakes,
		      apply_filters(setup, instance, buffer, &of_preset, filtered, error), error);

	for (size_t i = 0; i < buffer->selection_count && !mistakes.fatal; i++) {
		result = apply_selection(setup, instance, &buffer->selections[i], chosen, error);
		mistakes_note(&mistakes, result, error);
	}

	if (strlist_add_all(chosen, &of_preset) < 0)
		mistakes_note(&mistakes, error_no_memory(error), error);
	strlist_sort_unique(chosen);
	return mistakes_report(&mistakes, error);
}

int setup_events(const struct setup *setup, struct instance *instance,
		 const struct buffer_settings *buffer, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist chosen = { 0 }, filtered = { 0 };
	int result = choose_events(setup, instance, buffer, &chosen, &filtered, error);

	if (result == 0 && buffer->stacks)
		result = control_set(instance, "options/stacktrace", "1", error);
	if (result == 0 && buffer->takes_user_stacks)
		result = control_set(instance, "options/userstacktrace", "1", error);
	if (result < 0 || setup->dry_run)
		return result;
	if (events_enable(instance, &chosen, error) < 0)
		return -1;
	return setup_preset_stacks(setup, instance, buffer, error);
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
static int drop_stale_filters(struct instance *instance, const struct strlist *chosen,
			      const struct strlist *filtered, struct error *error)
{
	for (size_t i = 0; i < chosen->count; i++) {
		const char *event = chosen->items[i];
		CLEANUP(buffer_clear) struct buffer filter = { 0 };

		if (!strlist_sorted_contains(filtered, event) &&
		    (event_get_filter(instance, event, &filter, error) < 0 ||
		     (filter.size && event_set_filter(instance, event, "", error) < 0)))
			return -1;
	}
	return 0;
}

/* The main buffer also has the triggers' events, so trigger_events_enable() disables the others. */
int setup_change_events(struct setup *setup, struct instance *instance,
			const struct buffer_settings *buffer, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist of_other = { 0 }, filtered = { 0 };
	bool is_main = buffer == &setup->settings->buffers[0];
	struct strlist *chosen = is_main ? &setup->chosen : &of_other;

	if (choose_events(setup, instance, buffer, chosen, &filtered, error) < 0 ||
	    drop_stale_filters(instance, chosen, &filtered, error) < 0 ||
	    events_enable(instance, chosen, error) < 0 ||
	    setup_preset_stacks(setup, instance, buffer, error) < 0)
		return -1;
	if (is_main && settings_triggers_use_events(setup->settings))
		return 0;
	return setup_keep_only(instance, chosen, setup->disabled, error);
}
