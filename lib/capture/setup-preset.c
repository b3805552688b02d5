/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Joins a preset's events, filters and stack triggers with what the user has chosen. */
#include <string.h>

#include "capture/setup.h"
#include "kernel/controls.h"
#include "kernel/events.h"

static bool selects(const struct selection *selection, const char *event)
{
	const struct strlist only = { .items = (char **)&event, .count = 1 };

	return selection->pattern && selection_finds(&only, selection->pattern);
}

static bool is_excluded(const struct buffer_settings *buffer, const char *event)
{
	for (size_t i = 0; i < buffer->selection_count; i++)
		if (buffer->selections[i].excluded && selects(&buffer->selections[i], event))
			return true;
	return false;
}

int setup_list_preset(const struct setup *setup, const struct buffer_settings *buffer,
		      struct strlist *events, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer lacking = { 0 };

	if (!buffer->preset)
		return 0;

	for (const struct preset_group *group = buffer->preset->groups; group->reason; group++)
		for (const struct preset_event *event = group->events; event->name; event++)
			if (!is_excluded(buffer, event->name) &&
			    preset_event_fit(event, &setup->capture->tracing,
					     &setup->catalog.events, &lacking)
				    .name &&
			    strlist_add(events, event->name) < 0)
				return error_no_memory(error);

	if (lacking.size)
		progress_warn(setup->capture->progress,
			      "preset %s goes without what this kernel lacks: %s",
			      buffer->preset->name, lacking.data);
	strlist_sort_unique(events);
	return 0;
}

static struct preset_event fit(const struct setup *setup, const struct preset *preset,
			       const char *event)
{
	CLEANUP(buffer_clear) struct buffer lacking = { 0 };

	return preset_event_fit(preset_find_event(preset, event), &setup->capture->tracing,
				&setup->catalog.events, &lacking);
}

/* Returns the user's last filter for @event, "" if -e gives it none, or NULL without such a -e. */
static const char *users_filter(const struct buffer_settings *buffer, const char *event)
{
	const char *filter = NULL;

	for (size_t i = 0; i < buffer->selection_count; i++)
		if (selects(&buffer->selections[i], event) &&
		    (buffer->selections[i].filter || !filter))
			filter = buffer->selections[i].filter ? buffer->selections[i].filter : "";
	return filter;
}

/* The event is recorded if either the user or the preset wants it. */
static int filter_event(const struct setup *setup, struct instance *instance,
			const struct buffer_settings *buffer, const char *event,
			struct error *error)
{
	CLEANUP(buffer_clear) struct buffer either = { 0 }, present = { 0 };
	const char *own = fit(setup, buffer->preset, event).filter;
	const char *users = users_filter(buffer, event);

	if (own && !users)
		buffer_add_text(&either, own);
	else if (own && *users)
		buffer_printf(&either, "(%s) || (%s)", users, own);
	else if (users && *users)
		progress_warn(
			setup->capture->progress,
			"the filter '%s' does not apply to events that preset %s records whole",
			users, buffer->preset->name);

	if (either.failed)
		return error_no_memory(error);
	if (event_get_filter(instance, event, &present, error) < 0)
		return -1;
	if (buffer_equal(&either, &present) ||
	    event_set_filter(instance, event, buffer_text(&either), error) == 0)
		return 0;

	/* As without a preset, an event that lacks the fields of the user's filter is recorded
	 * whole. */
	return users && error->usage ? 0 : -1;
}

int setup_filter_preset(const struct setup *setup, struct instance *instance,
			const struct buffer_settings *buffer, const struct strlist *events,
			struct error *error)
{
	for (size_t i = 0; i < events->count; i++)
		if (filter_event(setup, instance, buffer, events->items[i], error) < 0)
			return -1;
	return 0;
}

static struct formatted stack_trigger(const struct preset_event *event)
{
	return text_printf("stacktrace if %s", event->stack_filter);
}

/* A second stack would be of no use, and the kernel takes only one such trigger for an event. */
static bool has_stacks(const struct instance *instance, const char *event)
{
	CLEANUP(buffer_clear) struct buffer triggers = { 0 };

	instance_read(instance, event_path("", event, "trigger").text, &triggers, IGNORE_ERROR);
	for (struct line line = { 0 }; text_next_line(buffer_text(&triggers), &line);)
		if (text_starts_with(line.start, "stacktrace"))
			return true;
	return control_is(instance, "options/stacktrace", "1");
}

static int update_stack_trigger(const struct setup *setup, struct instance *instance,
				const struct buffer_settings *buffer, const struct preset *preset,
				const struct preset_event *event, struct error *error)
{
	if (buffer->preset != preset || is_excluded(buffer, event->name))
		return setup->before ? event_remove_trigger(instance, event->name,
							    stack_trigger(event).text, error) :
				       0;
	if (!fit(setup, preset, event->name).stack_filter || has_stacks(instance, event->name))
		return 0;
	return event_add_trigger(instance, event->name, stack_trigger(event).text, error);
}

int setup_preset_stacks(const struct setup *setup, struct instance *instance,
			const struct buffer_settings *buffer, struct error *error)
{
	for (const struct preset *preset = presets; preset < presets + preset_count; preset++)
		for (const struct preset_group *group = preset->groups; group->reason; group++)
			for (const struct preset_event *event = group->events; event->name; event++)
				if (event->stack_filter &&
				    update_stack_trigger(setup, instance, buffer, preset, event,
							 error) < 0)
					return -1;
	return 0;
}
