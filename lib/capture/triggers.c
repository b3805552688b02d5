/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/triggers.h"

#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "kernel/alarm.h"
#include "kernel/controls.h"
#include "kernel/events.h"
#include "kernel/marker.h"

struct trigger_state {
	int pressure_fd;
	uint64_t markers_seen;
};

struct triggers {
	const struct settings *settings;
	struct source *source;
	struct trigger_state states[SETTINGS_MAX_TRIGGERS];
	bool needs_polling;
	uint64_t next_poll;

	struct alarm_events events;
	struct alarm *alarm;
	uint32_t ring_count;
	bool *ringless; /* for each CPU: it has never been online */
	int hotplug_fd;
	uint64_t rest_until; /* limits how often a flood of events wakes the session */

	trigger_fired_fn *fired;
	void *context;
};

static int open_alarm(struct triggers *triggers, const struct setup *setup, struct error *error)
{
	if (setup_alarm(setup, &triggers->events, error) < 0)
		return -1;

	triggers->alarm = alarm_open(triggers->events.instance, error);
	if (!triggers->alarm)
		return -1;

	/* A reader that waits on a ring makes its CPU raise an interrupt. */
	if (triggers->settings->poll_interval_us || !alarm_wakes_at_first_event(triggers->alarm)) {
		triggers->needs_polling = true;
		return 0;
	}

	triggers->hotplug_fd = hotplug_open();
	triggers->ring_count = alarm_rings(triggers->alarm)->count;
	triggers->ringless = calloc(triggers->ring_count, sizeof(*triggers->ringless));
	return triggers->ringless ? 0 : error_no_memory(error);
}

static int open_trigger(struct triggers *triggers, const struct setup *setup, size_t index,
			struct error *error)
{
	const struct trigger_spec *spec = &triggers->settings->triggers[index];
	const struct source *source = triggers->source;

	if (spec->kind == TRIGGER_EVENT)
		return triggers->alarm ? 0 : open_alarm(triggers, setup, error);
	if (spec->kind == TRIGGER_PRESSURE) {
		triggers->states[index].pressure_fd = pressure_open(&spec->pressure, error);
		return triggers->states[index].pressure_fd < 0 ? -1 : 0;
	}

	triggers->needs_polling = true;
	for (size_t i = 0; i < source->buffer_count && spec->kind == TRIGGER_MARKER; i++)
		if (marker_count_begin(source->buffers[i], spec->subject, error) < 0)
			return -1;
	return 0;
}

struct triggers *triggers_open(const struct setup *setup, struct error *error)
{
	struct triggers *triggers = alloc_zeroed(sizeof(*triggers), error);

	if (!triggers)
		return NULL;

	triggers->settings = setup->settings;
	triggers->source = setup->source;
	triggers->hotplug_fd = -1;
	for (size_t i = 0; i < SETTINGS_MAX_TRIGGERS; i++)
		triggers->states[i].pressure_fd = -1;

	for (size_t i = 0; i < triggers->settings->trigger_count; i++) {
		if (open_trigger(triggers, setup, i, error) < 0) {
			triggers_close(triggers);
			return NULL;
		}
	}

	return triggers;
}

void triggers_close(struct triggers *triggers)
{
	if (!triggers)
		return;

	for (size_t i = 0; i < SETTINGS_MAX_TRIGGERS; i++)
		io_close(&triggers->states[i].pressure_fd);
	io_close(&triggers->hotplug_fd);
	alarm_close(triggers->alarm);
	free(triggers->events.all);
	strlist_clear(&triggers->events.names);
	free(triggers->ringless);
	free(triggers);
}

int triggers_arm(struct triggers *triggers, struct error *error)
{
	for (size_t i = 0; i < triggers->settings->trigger_count; i++)
		poll(&(struct pollfd){ triggers->states[i].pressure_fd, POLLPRI, 0 }, 1, 0);

	return triggers->alarm ? controls_set_tracing(triggers->events.instance, true, error) : 0;
}

static uint64_t key_of(const struct trigger_spec *spec)
{
	return checksum(spec->text, strlen(spec->text));
}

void triggers_get_tallies(const struct triggers *triggers, struct marker_tallies *tallies)
{
	tallies->count = 0;
	for (size_t i = 0; i < triggers->settings->trigger_count; i++)
		if (triggers->states[i].markers_seen)
			tallies->all[tallies->count++] =
				(struct marker_tally){ key_of(&triggers->settings->triggers[i]),
						       triggers->states[i].markers_seen };
}

void triggers_set_tallies(struct triggers *triggers, const struct marker_tallies *tallies)
{
	for (size_t i = 0; i < triggers->settings->trigger_count; i++)
		for (size_t j = 0; j < tallies->count; j++)
			if (tallies->all[j].key == key_of(&triggers->settings->triggers[i]))
				triggers->states[i].markers_seen = tallies->all[j].seen;
}

void triggers_overlook_marker(struct triggers *triggers, const char *marker)
{
	for (size_t i = 0; triggers && i < triggers->settings->trigger_count; i++) {
		const struct trigger_spec *spec = &triggers->settings->triggers[i];

		triggers->states[i].markers_seen +=
			spec->kind == TRIGGER_MARKER && strstr(marker, spec->subject);
	}
}

void triggers_refresh(struct triggers *triggers)
{
	const struct alarm_events *events = &triggers->events;

	for (size_t i = 0; i < events->count; i++)
		if (event_get_id(events->instance, events->all[i].name, &events->all[i].id,
				 IGNORE_ERROR) < 0)
			events->all[i].id = EVENT_IDS;
}

/* One for each trigger, one for each of the alarm's rings, and one for CPUs that come online. */
size_t triggers_descriptor_count(const struct triggers *triggers)
{
	return triggers->settings->trigger_count + triggers->ring_count + 1;
}

uint64_t triggers_prepare_wait(const struct triggers *triggers, struct pollfd *polled)
{
	uint64_t deadline = triggers->needs_polling ? triggers->next_poll : UINT64_MAX;

	for (size_t i = 0; i < triggers->settings->trigger_count; i++)
		*polled++ = (struct pollfd){ triggers->states[i].pressure_fd, POLLPRI, 0 };

	for (uint32_t cpu = 0; cpu < triggers->ring_count; cpu++) {
		bool passed_over = triggers->rest_until || triggers->ringless[cpu];
		int fd = alarm_rings(triggers->alarm)->all[cpu].data_fd;

		*polled++ = (struct pollfd){ passed_over ? -1 : fd, POLLIN, 0 };
	}
	*polled = (struct pollfd){ triggers->hotplug_fd, POLLIN, 0 };

	return triggers->rest_until ? MIN(deadline, triggers->rest_until) : deadline;
}

static void event_rang(void *context, uint32_t id, uint64_t time_ms)
{
	const struct triggers *triggers = context;
	char text[HEADER_NOTE_SIZE] = "";

	for (size_t i = 0; i < triggers->events.count; i++) {
		const struct alarm_event *event = &triggers->events.all[i];

		if (event->id == id)
			text_format(strchr(text, '\0'), sizeof(text) - strlen(text), "%s%s",
				    *text ? " or " : "", event->spec->text);
	}

	/* A record may match no trigger: others can write markers into any instance. */
	if (*text)
		triggers->fired(triggers->context, TRIGGER_EVENT, text, time_ms, 1);
}

static void look_at_events(struct triggers *triggers, const struct pollfd *rings, bool due)
{
	uint64_t now = monotonic_ms(), unseen;
	bool ready = false;

	for (uint32_t cpu = 0; cpu < triggers->ring_count; cpu++) {
		triggers->ringless[cpu] |= rings[cpu].revents & POLLERR;
		ready |= rings[cpu].revents & POLLIN;
	}

	if (rings[triggers->ring_count].revents) {
		hotplug_acknowledge(triggers->hotplug_fd);
		memset(triggers->ringless, 0, triggers->ring_count * sizeof(*triggers->ringless));
	}

	if (ready || now >= triggers->rest_until)
		triggers->rest_until = ready ? now + TRIGGER_POLL_MS : 0;
	if (!ready && !due)
		return;

	unseen = alarm_collect(triggers->alarm, event_rang, triggers);
	if (unseen)
		triggers->fired(triggers->context, TRIGGER_EVENT,
				triggers->events.all[0].spec->text, now, unseen);
}

/* Returns how often a marker or traceoff trigger has fired since the last poll. */
static uint64_t poll_trigger(struct triggers *triggers, size_t index)
{
	const struct trigger_spec *spec = &triggers->settings->triggers[index];
	uint64_t *seen = &triggers->states[index].markers_seen, count = 0, before = *seen;
	const struct source *source = triggers->source;

	for (size_t i = 0; i < source->buffer_count; i++) {
		if (spec->kind == TRIGGER_TRACEOFF &&
		    control_is(source->buffers[i], "tracing_on", "0"))
			return 1;
		if (spec->kind == TRIGGER_MARKER &&
		    marker_count_read(source->buffers[i], spec->subject, &count) < 0)
			return 0;
	}

	/* A histogram that someone has removed or cleared counts from 0 again. */
	*seen = count;
	return subtract_or_zero(count, before);
}

void triggers_look(struct triggers *triggers, const struct pollfd *polled, bool everything,
		   trigger_fired_fn *fired, void *context)
{
	const struct settings *settings = triggers->settings;
	uint64_t now = monotonic_ms();
	bool due = everything || (triggers->needs_polling && now >= triggers->next_poll);

	triggers->fired = fired;
	triggers->context = context;
	if (due)
		triggers->next_poll = now + TRIGGER_POLL_MS;
	if (triggers->alarm)
		look_at_events(triggers, polled + settings->trigger_count, due);

	for (size_t i = 0; i < settings->trigger_count; i++) {
		uint64_t count = polled[i].revents & POLLPRI ? 1 : 0;

		if (!count && due)
			count = poll_trigger(triggers, i);
		if (polled[i].revents & POLLERR)
			io_close(&triggers->states[i].pressure_fd);
		else if (count)
			fired(context, settings->triggers[i].kind, settings->triggers[i].text, now,
			      count);
	}
}
