/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sets up the alarm: the instance that records the triggers' events, and wakes the session. */
#include "base/mistakes.h"
#include "capture/setup.h"
#include "kernel/alarm.h"
#include "kernel/events.h"

/* The events that each trigger's pattern matches. */
struct matches {
	struct strlist of[SETTINGS_MAX_TRIGGERS];
	struct strlist all;
};

static int add_event(struct alarm_events *events, const char *event,
		     const struct trigger_spec *spec, struct error *error)
{
	struct alarm_event *all = array_make_room(events->all, events->count, sizeof(*all));
	struct alarm_event *added;

	if (all)
		events->all = all;
	if (!all || strlist_add(&events->names, event) < 0)
		return error_no_memory(error);

	added = &all[events->count++];
	*added = (struct alarm_event){ .name = events->names.items[events->names.count - 1],
				       .spec = spec };
	return event_get_id(events->instance, event, &added->id, error);
}

/* Each filter is tried alone, so that the kernel explains the one that is wrong. */
static int add_trigger(const struct setup *setup, struct alarm_events *events,
		       const struct trigger_spec *spec, struct strlist *matched,
		       struct error *error)
{
	size_t unfiltered = 0;

	if (selection_add(&setup->catalog.events, spec->subject, matched) < 0)
		return error_no_memory(error);
	if (spec->filter && !setup->before &&
	    events_set_filter(events->instance, matched, spec->filter, &unfiltered, error) < 0)
		return -1;
	if (unfiltered)
		return error_usage(error, "trigger: %zu events of %s lack the fields of '%s'",
				   unfiltered, spec->subject, spec->filter);

	for (size_t i = 0; i < matched->count; i++)
		if (add_event(events, matched->items[i], spec, error) < 0)
			return -1;
	return 0;
}

/* Leaves @filter empty if one of the event's triggers has none. */
static void join_filters(const struct settings *settings, const struct matches *matches,
			 const char *event, struct buffer *filter)
{
	for (size_t i = 0; i < settings->trigger_count; i++) {
		if (!strlist_contains(&matches->of[i], event))
			continue;
		if (!settings->triggers[i].filter) {
			buffer_clear(filter);
			return;
		}

		buffer_add_text(filter, filter->size ? " || (" : "(");
		buffer_add_text(filter, settings->triggers[i].filter);
		buffer_add_text(filter, ")");
	}
}

static int enable_filtered(const struct settings *settings, const struct matches *matches,
			   struct instance *instance, struct error *error)
{
	for (size_t i = 0; i < matches->all.count; i++) {
		const struct strlist one = { .items = &matches->all.items[i], .count = 1 };
		CLEANUP(buffer_clear) struct buffer filter = { 0 };
		size_t unfiltered;

		join_filters(settings, matches, one.items[0], &filter);
		if (filter.failed)
			return error_no_memory(error);
		if (events_set_filter(instance, &one, filter.size ? filter.data : "0", &unfiltered,
				      error) < 0)
			return -1;
	}

	return events_enable(instance, &matches->all, error);
}

/* Enables the triggers' events in the main buffer, so that the file holds the one that fired. */
static int record_them_too(const struct setup *setup, struct matches *matches, struct error *error)
{
	struct instance *main_buffer = setup->source->buffers[0];
	CLEANUP(strlist_clear) struct strlist enabled = { 0 };

	if (!setup->before && events_get_enabled(main_buffer, &enabled, error) < 0)
		return -1;

	strlist_remove_all(&matches->all, setup->before ? &setup->chosen : &enabled);
	if (enable_filtered(setup->settings, matches, main_buffer, error) < 0)
		return -1;
	if (!setup->before)
		return 0;

	if (strlist_add_all(&enabled, &setup->chosen) < 0 ||
	    strlist_add_all(&enabled, &matches->all) < 0)
		return error_no_memory(error);
	strlist_sort_unique(&enabled);
	return setup_keep_only(main_buffer, &enabled, setup->disabled, error);
}

static int obtain_instance(const struct setup *setup, struct alarm_events *events,
			   struct error *error)
{
	events->instance = source_find(setup->source, ROLE_ALARM);
	if (events->instance)
		return 0;

	events->instance = setup_helper_instance(setup, "+alarm", ROLE_ALARM, error);
	if (!events->instance || alarm_prepare(events->instance, error) < 0)
		return -1;
	return setup_scope(setup->settings, events->instance, &setup->settings->buffers[0], false,
			   error);
}

static int enable_all(const struct setup *setup, struct instance *alarm, struct matches *matches,
		      struct error *error)
{
	CLEANUP(strlist_clear) struct strlist unheard = { 0 };

	if (enable_filtered(setup->settings, matches, alarm, error) < 0 ||
	    (setup->before && setup_keep_only(alarm, &matches->all, &unheard, error) < 0))
		return -1;
	return record_them_too(setup, matches, error);
}

int setup_alarm(const struct setup *setup, struct alarm_events *events, struct error *error)
{
	const struct settings *settings = setup->settings;
	struct matches matches = { 0 };
	struct mistakes mistakes = { 0 };
	int result;

	if (obtain_instance(setup, events, error) < 0)
		return -1;

	for (size_t i = 0; i < settings->trigger_count && !mistakes.fatal; i++) {
		if (settings->triggers[i].kind != TRIGGER_EVENT)
			continue;
		result = add_trigger(setup, events, &settings->triggers[i], &matches.of[i], error);
		if (strlist_add_all(&matches.all, &matches.of[i]) < 0)
			result = error_no_memory(error);
		mistakes_note(&mistakes, result, error);
	}

	strlist_sort_unique(&matches.all);
	result = mistakes_report(&mistakes, error);
	if (result == 0 && (!setup->before || setup_changes(setup)))
		result = enable_all(setup, events->instance, &matches, error);

	for (size_t i = 0; i < settings->trigger_count; i++)
		strlist_clear(&matches.of[i]);
	strlist_clear(&matches.all);
	return result;
}
