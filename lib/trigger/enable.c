/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Enables the triggers' events: in the alarm, which wakes the session, and in the main buffer. */
#include <string.h>

#include "kernel/events.h"
#include "trigger/triggers-private.h"

int filtered_events_add(struct filtered_events *list, const char *event, const char *filter,
			struct error *error)
{
	if (strlist_add(&list->events, event) < 0 ||
	    strlist_add(&list->filters, filter ? filter : "") < 0)
		return error_no_memory(error);
	return 0;
}

void trigger_events_clear(struct trigger_events *events)
{
	strlist_clear(&events->alarm.events);
	strlist_clear(&events->alarm.filters);
	strlist_clear(&events->recorded.events);
	strlist_clear(&events->recorded.filters);
}

/* Leaves @filter empty if one of the event's entries has none. */
static void join_filters(const struct filtered_events *list, const char *event,
			 struct buffer *filter)
{
	for (size_t i = 0; i < list->events.count; i++) {
		if (strcmp(list->events.items[i], event) != 0)
			continue;
		if (!list->filters.items[i][0]) {
			buffer_clear(filter);
			return;
		}

		buffer_printf(filter, "%s(%s)", filter->size ? " || " : "", list->filters.items[i]);
	}
}

/* Enables the events of @list except the @skipped ones, and gives them in @enabled. */
static int enable_filtered(struct instance *instance, const struct filtered_events *list,
			   const struct strlist *skipped, struct strlist *enabled,
			   struct error *error)
{
	if (strlist_add_all(enabled, &list->events) < 0)
		return error_no_memory(error);
	strlist_sort_unique(enabled);
	strlist_remove_all(enabled, skipped);

	for (size_t i = 0; i < enabled->count; i++) {
		const char *event = enabled->items[i];
		CLEANUP(buffer_clear) struct buffer filter = { 0 }, present = { 0 };

		join_filters(list, event, &filter);
		if (filter.failed)
			return error_no_memory(error);
		if (event_get_filter(instance, event, &present, IGNORE_ERROR) == 0 && filter.size &&
		    buffer_equal(&filter, &present))
			continue;
		if (event_set_filter(instance, event, buffer_text(&filter), error) < 0)
			return -1;
	}

	return events_enable(instance, enabled, error);
}

static int enable_in_alarm(const struct setup *setup, const struct filtered_events *events,
			   struct error *error)
{
	CLEANUP(strlist_clear) struct strlist enabled = { 0 }, disabled = { 0 };
	struct instance *alarm = capture_find(setup->capture, ROLE_ALARM);

	if (!alarm)
		return 0;
	if (enable_filtered(alarm, events, &(struct strlist){ 0 }, &enabled, error) < 0)
		return -1;
	return setup->before ? setup_keep_only(alarm, &enabled, &disabled, error) : 0;
}

/* A filter that is the preset's alone must not keep a trigger's event out of the file. */
static int widen_preset_filters(const struct setup *setup, const struct filtered_events *recorded,
				struct error *error)
{
	struct instance *main_buffer = setup->capture->buffers[0];

	for (size_t i = 0; i < recorded->events.count; i++) {
		CLEANUP(buffer_clear) struct buffer filter = { 0 }, present = { 0 };
		const struct preset_event *event = preset_find_event(
			setup->settings->buffers[0].preset, recorded->events.items[i]);

		if (!event || !event->filter)
			continue;
		if (event_get_filter(main_buffer, event->name, &present, error) < 0)
			return -1;
		if (strcmp(buffer_text(&present), event->filter) != 0)
			continue;

		buffer_printf(&filter, "(%s)", event->filter);
		join_filters(recorded, event->name, &filter);
		if (filter.failed)
			return error_no_memory(error);
		if (event_set_filter(main_buffer, event->name, buffer_text(&filter), error) < 0)
			return -1;
	}
	return 0;
}

/* An event that the user has chosen keeps the user's filter. */
static int enable_recorded(const struct setup *setup, const struct filtered_events *recorded,
			   struct error *error)
{
	struct instance *main_buffer = setup->capture->buffers[0];
	CLEANUP(strlist_clear) struct strlist chosen = { 0 }, enabled = { 0 };

	if (!recorded->events.count)
		return 0;
	if (!setup->before && events_get_enabled(main_buffer, &chosen, error) < 0)
		return -1;
	if (enable_filtered(main_buffer, recorded, setup->before ? &setup->chosen : &chosen,
			    &enabled, error) < 0 ||
	    widen_preset_filters(setup, recorded, error) < 0)
		return -1;
	if (!setup->before)
		return 0;

	if (strlist_add_all(&enabled, &setup->chosen) < 0)
		return error_no_memory(error);
	strlist_sort_unique(&enabled);
	return setup_keep_only(main_buffer, &enabled, setup->disabled, error);
}

int trigger_events_enable(const struct trigger_events *events, const struct setup *setup,
			  struct error *error)
{
	/* Another version of flyrecd may have left other filters in the alarm. */
	if (enable_in_alarm(setup, &events->alarm, error) < 0)
		return -1;
	if (setup->before && !setup_changes(setup))
		return 0;
	return enable_recorded(setup, &events->recorded, error);
}
