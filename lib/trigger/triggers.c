/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trigger/triggers.h"

#include <inttypes.h>
#include <string.h>

#include "base/io.h"
#include "base/thread.h"
#include "trigger/dating.h"
#include "kernel/controls.h"
#include "kernel/marker.h"
#include "trigger/pressure.h"
#include "trigger/triggers-private.h"

struct trigger_state {
	int pressure_fd;
	struct pressure_history *stalls; /* of a cgroup */
	uint64_t markers_seen;
	uint64_t missed_at; /* see struct marker_tally */
};

struct triggers {
	const struct settings *settings;
	struct capture *capture;
	struct trigger_state states[SETTINGS_MAX_TRIGGERS];
	bool needs_polling;
	uint64_t next_poll;
	uint64_t counted_ns; /* when the last poll began */

	/* Triggers on events and on latency share the alarm. Without those, all four are NULL. */
	struct instance *alarm_instance;
	struct alarm *alarm;
	struct event_triggers *events;
	struct latency_triggers *latency;
	const struct trigger_spec *first_on_alarm;

	struct exit_triggers *exits; /* or NULL */
	struct app_inbox *inbox;     /* NULL without an app trigger */
	const struct detection_listener *listener;
};

static struct instance *obtain_alarm(const struct setup *setup, struct error *error)
{
	struct instance *alarm = capture_find(setup->capture, ROLE_ALARM);

	if (alarm)
		return alarm;

	alarm = setup_helper_instance(setup, "+alarm", ROLE_ALARM, error);
	if (!alarm || alarm_prepare(alarm, ALARM_RING_SIZE, error) < 0 ||
	    setup_scope(setup, alarm, &setup->settings->buffers[0], false, error) < 0)
		return NULL;
	return alarm;
}

static int open_alarm(struct triggers *triggers, const struct setup *setup,
		      struct trigger_events *events, struct error *error)
{
	triggers->alarm_instance = obtain_alarm(setup, error);
	if (triggers->alarm_instance)
		triggers->events =
			event_triggers_open(setup, triggers->alarm_instance, events, error);
	if (triggers->events)
		triggers->latency = latency_triggers_open(setup, events, error);
	if (triggers->latency)
		triggers->alarm = alarm_open(triggers->alarm_instance,
					     setup->settings->poll_interval_us != 0, error);
	return triggers->alarm ? 0 : -1;
}

/* The cgroup must exist when the trigger is new. Later, the trigger waits for one that is gone. */
static int open_cgroup_pressure(struct trigger_state *state, const struct setup *setup,
				const struct trigger_spec *spec, struct error *error)
{
	bool is_new = !setup->before || !settings_have_trigger_like(setup->before, spec);
	uint64_t total_us;

	if (is_new && pressure_read_total(&spec->pressure, spec->subject, &total_us, error) < 0)
		return -1;

	state->stalls = alloc_zeroed(sizeof(*state->stalls), error);
	return state->stalls ? 0 : -1;
}

static int open_trigger(struct triggers *triggers, const struct setup *setup, size_t index,
			struct trigger_events *events, struct error *error)
{
	const struct trigger_spec *spec = &triggers->settings->triggers[index];
	struct trigger_state *state = &triggers->states[index];
	const struct capture *capture = triggers->capture;

	switch (spec->kind) {
	case TRIGGER_EVENT:
	case TRIGGER_LATENCY:
		if (triggers->alarm)
			return 0;
		triggers->first_on_alarm = spec;
		return open_alarm(triggers, setup, events, error);
	case TRIGGER_EXIT:
		if (!triggers->exits)
			triggers->exits = exit_triggers_open(setup, events, error);
		return triggers->exits ? 0 : -1;
	case TRIGGER_APP:
		return 0;
	case TRIGGER_PRESSURE:
		state->pressure_fd = pressure_open(&spec->pressure, error);
		return state->pressure_fd < 0 ? -1 : 0;
	case TRIGGER_CGROUP_PRESSURE:
		triggers->needs_polling = true;
		return open_cgroup_pressure(state, setup, spec, error);
	case TRIGGER_MARKER:
		for (size_t i = 0; i < capture->buffer_count; i++)
			if (marker_count_begin(capture->buffers[i], spec->subject, error) < 0)
				return -1;
		break;
	case TRIGGER_TRACEOFF:
		break;
	}

	triggers->needs_polling = true;
	return 0;
}

static int open_all(struct triggers *triggers, const struct setup *setup, struct error *error)
{
	CLEANUP(trigger_events_clear) struct trigger_events events = { 0 };

	for (size_t i = 0; i < triggers->settings->trigger_count; i++)
		if (open_trigger(triggers, setup, i, &events, error) < 0)
			return -1;
	return trigger_events_enable(&events, setup, error);
}

struct triggers *triggers_open(const struct setup *setup, struct app_inbox *inbox,
			       struct error *error)
{
	struct triggers *triggers = alloc_zeroed(sizeof(*triggers), error);

	if (!triggers)
		return NULL;

	triggers->settings = setup->settings;
	triggers->capture = setup->capture;
	triggers->inbox = settings_has_trigger(setup->settings, TRIGGER_APP) ? inbox : NULL;
	triggers->counted_ns = monotonic_ns();
	for (size_t i = 0; i < SETTINGS_MAX_TRIGGERS; i++)
		triggers->states[i].pressure_fd = -1;

	if (open_all(triggers, setup, error) < 0) {
		triggers_close(triggers);
		return NULL;
	}
	return triggers;
}

void triggers_close(struct triggers *triggers)
{
	if (!triggers)
		return;

	for (size_t i = 0; i < SETTINGS_MAX_TRIGGERS; i++) {
		io_close(&triggers->states[i].pressure_fd);
		free(triggers->states[i].stalls);
	}
	alarm_close(triggers->alarm);
	event_triggers_close(triggers->events);
	latency_triggers_close(triggers->latency);
	exit_triggers_close(triggers->exits);
	free(triggers);
}

static int remove_trigger(const struct setup *setup, const struct trigger_spec *spec,
			  struct error *error)
{
	const struct capture *capture = setup->capture;

	if (spec->kind == TRIGGER_LATENCY)
		return latency_trigger_remove(setup, spec, error);

	for (size_t i = 0; i < capture->buffer_count && spec->kind == TRIGGER_MARKER; i++)
		if (marker_count_end(capture->buffers[i], spec->subject, error) < 0)
			return -1;
	return 0;
}

/* The instance stays, for a later change. What it holds must not fire a trigger then. */
static int silence(const struct setup *setup, enum instance_role role, struct error *error)
{
	struct instance *instance = capture_find(setup->capture, role);
	CLEANUP(strlist_clear) struct strlist disabled = { 0 };

	if (!instance)
		return 0;
	if (setup_keep_only(instance, &(struct strlist){ 0 }, &disabled, error) < 0)
		return -1;
	return controls_erase(instance, error);
}

int triggers_remove_former(const struct setup *setup, struct error *error)
{
	const struct settings *settings = setup->settings;

	for (size_t i = 0; i < setup->before->trigger_count; i++) {
		const struct trigger_spec *spec = &setup->before->triggers[i];

		if (!settings_have_trigger_like(settings, spec) &&
		    remove_trigger(setup, spec, error) < 0)
			return -1;
	}

	if (!settings_has_trigger(settings, TRIGGER_EXIT) && silence(setup, ROLE_EXITS, error) < 0)
		return -1;
	if (settings_has_trigger(settings, TRIGGER_EVENT) ||
	    settings_has_trigger(settings, TRIGGER_LATENCY))
		return 0;
	return silence(setup, ROLE_ALARM, error);
}

int triggers_arm(struct triggers *triggers, struct error *error)
{
	for (size_t i = 0; i < triggers->settings->trigger_count; i++)
		poll(&(struct pollfd){ triggers->states[i].pressure_fd, POLLPRI, 0 }, 1, 0);

	if (triggers->exits && exit_triggers_arm(triggers->exits, error) < 0)
		return -1;
	return triggers->alarm ? controls_set_tracing(triggers->alarm_instance, true, error) : 0;
}

static bool is_counted(const struct trigger_spec *spec)
{
	return spec->kind == TRIGGER_MARKER || spec->kind == TRIGGER_TRACEOFF;
}

/* Returns its index, or the count of @tallies if it has none. */
static size_t find_tally(const struct marker_tallies *tallies, const struct trigger_spec *spec)
{
	size_t index = 0;

	while (index < tallies->count && tallies->all[index].key != trigger_spec_key(spec))
		index++;
	return index;
}

void triggers_save(const struct triggers *triggers, struct marker_tallies *tallies,
		   struct processes *watched)
{
	tallies->count = watched->count = 0;
	if (!triggers)
		return;

	tallies->counted_ns = triggers->counted_ns;
	for (size_t i = 0; i < triggers->settings->trigger_count; i++)
		if (is_counted(&triggers->settings->triggers[i]))
			tallies->all[tallies->count++] = (struct marker_tally){
				trigger_spec_key(&triggers->settings->triggers[i]),
				.seen = triggers->states[i].markers_seen
			};
	if (triggers->exits)
		exit_triggers_save(triggers->exits, watched);
}

void triggers_restore(struct triggers *triggers, const struct marker_tallies *tallies,
		      const struct processes *watched)
{
	triggers->counted_ns = tallies->counted_ns;
	for (size_t i = 0; i < triggers->settings->trigger_count; i++) {
		size_t found = find_tally(tallies, &triggers->settings->triggers[i]);

		if (found < tallies->count) {
			triggers->states[i].markers_seen = tallies->all[found].seen;
			triggers->states[i].missed_at = tallies->all[found].missed_at;
		}
	}
	if (triggers->exits)
		exit_triggers_restore(triggers->exits, watched);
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
	if (triggers->events)
		event_triggers_refresh(triggers->events);
}

/* The descriptors are one for each trigger, then the alarm's, those for exits, and the inbox's. */
static size_t first_for_exits(const struct triggers *triggers)
{
	return triggers->settings->trigger_count +
	       (triggers->alarm ? alarm_descriptor_count(triggers->alarm) : 0);
}

static size_t index_of_inbox(const struct triggers *triggers)
{
	return first_for_exits(triggers) +
	       (triggers->exits ? exit_triggers_descriptor_count(triggers->exits) : 0);
}

size_t triggers_descriptor_count(const struct triggers *triggers)
{
	return index_of_inbox(triggers) + 1;
}

uint64_t triggers_prepare_wait(const struct triggers *triggers, struct pollfd *polled)
{
	uint64_t deadline = triggers->needs_polling ? triggers->next_poll : UINT64_MAX, other;
	size_t count = triggers->settings->trigger_count;

	for (size_t i = 0; i < count; i++)
		polled[i] = (struct pollfd){ triggers->states[i].pressure_fd, POLLPRI, 0 };
	polled[index_of_inbox(triggers)] =
		(struct pollfd){ triggers->inbox ? app_inbox_fd(triggers->inbox) : -1, POLLIN, 0 };

	if (triggers->alarm) {
		other = alarm_prepare_wait(triggers->alarm, polled + count);
		deadline = MIN(MIN(deadline, other), latency_triggers_deadline(triggers->latency));
	}
	if (triggers->exits) {
		other = exit_triggers_prepare_wait(triggers->exits,
						   polled + first_for_exits(triggers));
		deadline = MIN(deadline, other);
	}
	return deadline;
}

static struct detection detect(const struct trigger_spec *spec, uint64_t count)
{
	struct detection detection = { .kind = spec->kind,
				       .time_ns = monotonic_ns(),
				       .count = count };

	text_format(detection.text, sizeof(detection.text), "%s", spec->text);
	return detection;
}

static void report(const struct triggers *triggers, struct detection detection)
{
	if (detection.count)
		triggers->listener->detected(triggers->listener->context, &detection);
}

static void match_record(void *context, const struct trace_event *record)
{
	const struct triggers *triggers = context;

	event_triggers_match(triggers->events, record, triggers->listener);
	latency_triggers_match(triggers->latency, record, triggers->listener);
}

static void look_at_alarm(struct triggers *triggers, const struct pollfd *polled, bool everything)
{
	if (alarm_end_wait(triggers->alarm, polled) || everything) {
		uint64_t unseen = alarm_collect(triggers->alarm, match_record, triggers);

		report(triggers, detect(triggers->first_on_alarm, unseen));
	}
	latency_triggers_maintain(triggers->latency);
}

/* Returns how often a marker or traceoff trigger has fired since the last poll. */
static uint64_t count_firings(const struct capture *capture, const struct trigger_spec *spec,
			      uint64_t *seen)
{
	uint64_t count = 0, before = *seen;

	for (size_t i = 0; i < capture->buffer_count; i++) {
		if (spec->kind == TRIGGER_TRACEOFF &&
		    control_is(capture->buffers[i], "tracing_on", "0"))
			return 1;
		if (spec->kind == TRIGGER_MARKER &&
		    marker_count_read(capture->buffers[i], spec->subject, &count) < 0)
			return 0;
	}

	/* A histogram that someone has removed or cleared counts from 0 again. */
	*seen = count;
	return subtract_or_zero(count, before);
}

static struct detection detect_since(const struct capture *capture, const struct trigger_spec *spec,
				     uint64_t *seen, uint64_t since_ns)
{
	struct detection detection = detect(spec, count_firings(capture, spec, seen));

	detection.since_ns = since_ns;
	detection.marker = spec->kind == TRIGGER_MARKER ? spec->subject : NULL;
	return detection;
}

void triggers_find_missed(const struct capture *capture, const struct settings *settings,
			  struct marker_tallies *tallies)
{
	for (size_t i = 0; i < settings->trigger_count; i++) {
		const struct trigger_spec *spec = &settings->triggers[i];
		size_t found = find_tally(tallies, spec);
		struct detection detection;
		uint64_t seen;

		if (found == tallies->count)
			continue;

		seen = tallies->all[found].seen;
		detection = detect_since(capture, spec, &seen, tallies->counted_ns);
		if (detection.count)
			dating_search_rings(&detection, capture);
		tallies->all[found].missed_at = detection.trace_time;
	}
}

static void poll_count(struct triggers *triggers, size_t index)
{
	struct trigger_state *state = &triggers->states[index];
	struct detection detection =
		detect_since(triggers->capture, &triggers->settings->triggers[index],
			     &state->markers_seen, triggers->counted_ns);

	detection.trace_time = state->missed_at;
	state->missed_at = 0;
	report(triggers, detection);
}

static void sample_cgroup(struct triggers *triggers, size_t index)
{
	const struct trigger_spec *spec = &triggers->settings->triggers[index];
	struct pressure_sample sample = { .time_ms = monotonic_ms() };
	struct error error;
	uint64_t stall_us;

	if (pressure_read_total(&spec->pressure, spec->subject, &sample.total_us, &error) < 0) {
		progress_warn(triggers->capture->progress, "a trigger waits for its cgroup: %s",
			      error.message);
		return;
	}

	stall_us = pressure_history_add(triggers->states[index].stalls, &spec->pressure, sample);
	if (stall_us)
		detection_report(triggers->listener, spec, monotonic_ns(),
				 text_printf("stalled for %" PRIu64 " ms", stall_us / 1000).text);
}

void triggers_look(struct triggers *triggers, const struct pollfd *polled, bool everything,
		   const struct detection_listener *listener)
{
	const struct settings *settings = triggers->settings;
	uint64_t now_ns = monotonic_ns(), now = now_ns / 1000000;
	bool due = everything || (triggers->needs_polling && now >= triggers->next_poll);

	triggers->listener = listener;
	if (due)
		triggers->next_poll = now + TRIGGER_POLL_MS;
	if (triggers->alarm)
		look_at_alarm(triggers, polled + settings->trigger_count, everything);
	if (triggers->exits)
		exit_triggers_look(triggers->exits, polled + first_for_exits(triggers), everything,
				   listener);

	for (size_t i = 0; i < settings->trigger_count; i++) {
		if (polled[i].revents & POLLERR)
			io_close(&triggers->states[i].pressure_fd);
		else if (polled[i].revents & POLLPRI)
			report(triggers, detect(&settings->triggers[i], 1));
		else if (due && triggers->states[i].stalls)
			sample_cgroup(triggers, i);
		else if (due && is_counted(&settings->triggers[i]))
			poll_count(triggers, i);
	}
	if (triggers->inbox && (everything || polled[index_of_inbox(triggers)].revents))
		app_triggers_look(triggers->inbox, triggers->capture, listener);
	if (due)
		triggers->counted_ns = now_ns;
}
