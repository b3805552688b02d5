/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/event-baseline.h"

#include <string.h>

#include "kernel/events.h"

#define FILTERS_PER_QUICK_CHECK 32

/* To list set_event, the kernel walks through all of its events. So many switches cost as much. */
#define MOST_SWITCHES_READ 16

struct event {
	const char *name;
	struct buffer filter; /* empty if it has none */
	size_t trigger_count;
	bool only_triggered; /* set_event lists it, but it is not recorded */
	bool gone;
	bool disabled;
	bool refiltered;
	bool untriggered;
};

struct event_baseline {
	struct instance *instance;
	struct strlist names;
	struct event *events;
	size_t enabled_count; /* at the last comparison, others' included */
	size_t next_filter;
};

static int read_event(const struct instance *instance, struct event *event, struct error *error)
{
	if (instance->may_have_filters &&
	    event_get_filter(instance, event->name, &event->filter, error) < 0)
		return -1;
	if (!event_has_own_triggers(instance, event->name))
		return 0;

	event->only_triggered = event_is_only_triggered(event->name, instance);
	return event_count_triggers(instance, event->name, &event->trigger_count, error);
}

static int read_events(struct event_baseline *baseline, struct error *error)
{
	if (events_get_enabled(baseline->instance, &baseline->names, error) < 0)
		return -1;

	/* Markers need no enabling, so set_event leaves them out even when they have a trigger. */
	baseline->enabled_count = baseline->names.count;
	if (event_has_own_triggers(baseline->instance, MARKER_EVENT) &&
	    strlist_add(&baseline->names, MARKER_EVENT) < 0)
		return error_no_memory(error);

	baseline->events = calloc(baseline->names.count + 1, sizeof(*baseline->events));
	if (!baseline->events)
		return error_no_memory(error);

	for (size_t i = 0; i < baseline->names.count; i++) {
		baseline->events[i].name = baseline->names.items[i];
		if (read_event(baseline->instance, &baseline->events[i], error) < 0)
			return -1;
	}

	return 0;
}

struct event_baseline *event_baseline_new(struct instance *instance, struct error *error)
{
	struct event_baseline *baseline = alloc_zeroed(sizeof(*baseline), error);

	if (!baseline)
		return NULL;

	baseline->instance = instance;
	if (read_events(baseline, error) < 0) {
		event_baseline_free(baseline);
		return NULL;
	}

	return baseline;
}

void event_baseline_free(struct event_baseline *baseline)
{
	if (!baseline)
		return;

	for (size_t i = 0; baseline->events && i < baseline->names.count; i++)
		buffer_clear(&baseline->events[i].filter);
	free(baseline->events);
	strlist_clear(&baseline->names);
	free(baseline);
}

static void compare_filter(const struct event_baseline *baseline, struct event *event)
{
	CLEANUP(buffer_clear) struct buffer filter = { 0 };

	event->refiltered =
		event_get_filter(baseline->instance, event->name, &filter, IGNORE_ERROR) == 0 &&
		!buffer_equal(&filter, &event->filter);
}

static void compare_some_filters(struct event_baseline *baseline)
{
	size_t left = FILTERS_PER_QUICK_CHECK;

	for (size_t i = 0; i < baseline->names.count && left; i++) {
		struct event *event =
			&baseline->events[baseline->next_filter++ % baseline->names.count];

		if (event->filter.size) {
			compare_filter(baseline, event);
			left--;
		}
	}
}

static void compare_triggers(const struct event_baseline *baseline, struct event *event)
{
	size_t count;

	event->untriggered =
		event->trigger_count &&
		event_count_triggers(baseline->instance, event->name, &count, IGNORE_ERROR) == 0 &&
		count < event->trigger_count;
}

static void compare_presence(const struct event_baseline *baseline, struct event *event,
			     const struct strlist *enabled, struct event_differences *found)
{
	bool missing = strcmp(event->name, MARKER_EVENT) != 0 &&
		       !strlist_sorted_contains(enabled, event->name);
	bool exists = !missing || event_exists(baseline->instance, event->name);

	found->newly_gone |= !exists && !event->gone;
	event->disabled = missing && exists;
	event->gone = !exists || (event->gone && missing);
}

static void add_to_differences(const struct event *event, struct event_differences *found)
{
	if (event->disabled && event->gone && !found->returned)
		found->returned = event->name;
	if (event->disabled && !event->gone && !found->disabled)
		found->disabled = event->name;
	if (event->refiltered && !event->gone && !found->refiltered)
		found->refiltered = event->name;
	if (event->untriggered && !event->gone && !found->untriggered)
		found->untriggered = event->name;
}

static bool all_are_switched_on(const struct event_baseline *baseline)
{
	if (baseline->names.count > MOST_SWITCHES_READ ||
	    baseline->enabled_count != baseline->names.count)
		return false;

	for (size_t i = 0; i < baseline->names.count; i++)
		if (!event_is_switched_on(baseline->instance, baseline->names.items[i]))
			return false;
	return true;
}

void event_baseline_compare(struct event_baseline *baseline, bool thorough,
			    struct event_differences *found)
{
	CLEANUP(strlist_clear) struct strlist list = { 0 };
	bool as_set_up = !thorough && all_are_switched_on(baseline);
	bool listed = as_set_up || events_get_enabled(baseline->instance, &list, IGNORE_ERROR) == 0;
	const struct strlist *enabled = as_set_up ? &baseline->names : &list;

	*found = (struct event_differences){ .more_enabled = list.count > baseline->enabled_count };
	if (!thorough)
		compare_some_filters(baseline);

	for (size_t i = 0; i < baseline->names.count && listed; i++) {
		struct event *event = &baseline->events[i];

		compare_presence(baseline, event, enabled, found);
		if (thorough || event->disabled || event->refiltered)
			compare_filter(baseline, event);
		compare_triggers(baseline, event);
		add_to_differences(event, found);
	}

	if (listed && !as_set_up)
		baseline->enabled_count = list.count;
	found->all_disabled = found->disabled && !enabled->count;
}

uint64_t event_baseline_fingerprint(const struct event_baseline *baseline)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < baseline->names.count; i++) {
		const struct event *event = &baseline->events[i];

		sum += checksum(event->name, strlen(event->name)) *
		       (2 * (checksum(event->filter.data, event->filter.size) +
			     event->trigger_count) +
			1);
	}
	return sum;
}

static int restore_event(struct event_baseline *baseline, struct event *event, struct error *error)
{
	if (event->refiltered && event_set_filter(baseline->instance, event->name,
						  buffer_text(&event->filter), error) < 0)
		return -1;
	event->refiltered = false;
	return event->untriggered ? event_restore_triggers(baseline->instance, event->name, error) :
				    0;
}

int event_baseline_restore(struct event_baseline *baseline, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist missing = { 0 };
	int result = 0;

	for (size_t i = 0; i < baseline->names.count; i++) {
		struct event *event = &baseline->events[i];

		result |= restore_event(baseline, event, error);
		if (event->disabled && !event->only_triggered &&
		    strlist_add(&missing, event->name) < 0)
			result = error_no_memory(error);
	}

	baseline->enabled_count += missing.count;
	result |= events_enable(baseline->instance, &missing, error);
	return result;
}
