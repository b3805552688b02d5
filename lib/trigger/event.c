/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Triggers on events: finds which of them a record in the alarm stands for. */
#include <string.h>

#include "base/mistakes.h"
#include "capture/own-events.h"
#include "format/event.h"
#include "trigger/triggers-private.h"

struct watched_event {
	uint32_t id;
	const struct trigger_spec *spec;
};

struct event_triggers {
	struct instance *alarm;
	struct strlist names;
	struct watched_event *events; /* one for each name */
};

static int add_event(struct event_triggers *triggers, const char *event,
		     const struct trigger_spec *spec, struct error *error)
{
	size_t index = triggers->names.count;
	struct watched_event *events = array_make_room(triggers->events, index, sizeof(*events));

	if (events)
		triggers->events = events;
	if (!events || strlist_add(&triggers->names, event) < 0)
		return error_no_memory(error);

	events[index].spec = spec;
	return event_get_id(triggers->alarm, event, &events[index].id, error);
}

static int add_to_alarm(const struct settings *settings, const char *event,
			const struct trigger_spec *spec, struct trigger_events *events,
			struct error *error)
{
	CLEANUP(buffer_clear) struct buffer filter = { 0 };

	own_events_trigger_filter(settings, event, spec->filter, &filter);
	if (filter.failed)
		return error_no_memory(error);
	return filtered_events_add(&events->alarm, event, buffer_text(&filter), error);
}

/* Each filter is tried alone, so that the kernel explains the one that is wrong. */
static int add_trigger(struct event_triggers *triggers, const struct setup *setup,
		       const struct trigger_spec *spec, struct trigger_events *events,
		       struct error *error)
{
	CLEANUP(strlist_clear) struct strlist matched = { 0 };
	size_t unfiltered = 0;

	if (selection_add(&setup->catalog.events, spec->subject, &matched) < 0)
		return error_no_memory(error);
	if (spec->filter && !setup->before &&
	    events_set_filter(triggers->alarm, &matched, spec->filter, &unfiltered, error) < 0)
		return -1;
	if (unfiltered)
		return error_usage(error, "trigger: %zu events of %s lack the fields of '%s'",
				   unfiltered, spec->subject, spec->filter);

	for (size_t i = 0; i < matched.count; i++)
		if (add_event(triggers, matched.items[i], spec, error) < 0 ||
		    add_to_alarm(setup->settings, matched.items[i], spec, events, error) < 0 ||
		    filtered_events_add(&events->recorded, matched.items[i], spec->filter, error) <
			    0)
			return -1;
	return 0;
}

struct event_triggers *event_triggers_open(const struct setup *setup, struct instance *alarm,
					   struct trigger_events *events, struct error *error)
{
	struct event_triggers *triggers = alloc_zeroed(sizeof(*triggers), error);
	const struct settings *settings = setup->settings;
	struct mistakes mistakes = { 0 };

	if (!triggers)
		return NULL;

	triggers->alarm = alarm;
	for (size_t i = 0; i < settings->trigger_count && !mistakes.fatal; i++)
		if (settings->triggers[i].kind == TRIGGER_EVENT)
			mistakes_note(
				&mistakes,
				add_trigger(triggers, setup, &settings->triggers[i], events, error),
				error);

	if (mistakes_report(&mistakes, error) < 0) {
		event_triggers_close(triggers);
		return NULL;
	}
	return triggers;
}

void event_triggers_close(struct event_triggers *triggers)
{
	if (!triggers)
		return;

	strlist_clear(&triggers->names);
	free(triggers->events);
	free(triggers);
}

void event_triggers_refresh(struct event_triggers *triggers)
{
	for (size_t i = 0; i < triggers->names.count; i++)
		if (event_get_id(triggers->alarm, triggers->names.items[i], &triggers->events[i].id,
				 IGNORE_ERROR) < 0)
			triggers->events[i].id = EVENT_IDS;
}

void event_triggers_match(const struct event_triggers *triggers, const struct trace_event *record,
			  const struct detection_listener *listener)
{
	struct detection detection = { .kind = TRIGGER_EVENT,
				       .time_ns = record->timestamp,
				       .count = 1 };
	char *text = detection.text;

	for (size_t i = 0; i < triggers->names.count; i++)
		if (triggers->events[i].id == record->id)
			text_format(strchr(text, '\0'), sizeof(detection.text) - strlen(text),
				    "%s%s", *text ? " or " : "", triggers->events[i].spec->text);

	/* A record may match no trigger: others can write markers into any instance. */
	if (*text)
		listener->detected(listener->context, &detection);
}
