/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "recorder/supervisor.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "capture/triggers.h"
#include "output/dump.h"
#include "status/notice.h"

#define LOOK_INTERVAL_MS 500
/* inotify tells of most interference at once; this finds the rest. */
#define SLOWEST_CHECK_MS 5000
/* A tool that resets an instance writes many files in a row. */
#define SETTLE_MS 100
#define IDLE_NAMES 4096
#define REST_MS 10
#define NEVER UINT64_MAX

enum { POLLED_END, POLLED_REQUESTS, POLLED_MONITOR, POLLED_NAMES };

struct vigil {
	struct recorder *recorder;
	const struct settings *settings;
	struct progress *progress;
	struct pollfd *polled;
	size_t first_trigger; /* in @polled, after the rings of names */
	size_t polled_count;
	uint64_t next_look;
	uint64_t next_check;
	uint64_t end;

	struct file_order fired; /* whose action is due at @action_due */
	uint64_t action_due;
	uint64_t quiet_until;
	bool stopped_by_other; /* tracing is to be turned on again */
};

static void count_firings(struct vigil *vigil, uint64_t heeded, uint64_t suppressed)
{
	struct report *report = progress_hold(vigil->progress);

	report->triggers_fired += heeded;
	report->triggers_suppressed += suppressed;
	progress_release(vigil->progress);
}

static bool may_fire(const struct vigil *vigil, uint64_t time)
{
	const struct recorder *recorder = vigil->recorder;
	unsigned int waiting_dumps = recorder->waiting_dumps;
	struct error error;

	if (settings_action(vigil->settings) == ACTION_START && !recorder->waiting)
		return false;
	if (vigil->fired.trigger[0] || time < vigil->quiet_until ||
	    waiting_dumps >= MOST_WAITING_DUMPS)
		return false;
	if (dump_check_memory(recorder, waiting_dumps, &error) == 0)
		return true;

	progress_warn(vigil->progress, "a trigger made no dump: %s", error.message);
	return false;
}

static void fire(void *context, enum trigger_kind kind, const char *text, uint64_t time,
		 uint64_t count)
{
	struct vigil *vigil = context;
	uint64_t delay = kind == TRIGGER_TRACEOFF ? 0 : vigil->settings->trigger_delay_ms;
	struct notice notice = { .kind = NOTICE_TRIGGERED };
	bool heeded = may_fire(vigil, time);

	if (kind == TRIGGER_TRACEOFF && vigil->stopped_by_other)
		return;

	vigil->stopped_by_other |= kind == TRIGGER_TRACEOFF;
	count_firings(vigil, heeded, count - heeded);
	if (!heeded)
		return;

	/* In a flood, what led up to the trigger would be overwritten during the delay. */
	if (delay && vigil->recorder->window && !vigil->recorder->waiting)
		window_pin(vigil->recorder->window);

	vigil->fired = (struct file_order){ .reason = END_TRIGGER };
	text_format(vigil->fired.trigger, sizeof(vigil->fired.trigger), "%s", text);
	text_make_printable(vigil->fired.trigger);
	vigil->action_due = time + delay;
	vigil->quiet_until = time + vigil->settings->trigger_interval_ms;

	memcpy(notice.trigger, vigil->fired.trigger, sizeof(notice.trigger));
	notice_post(vigil->progress, &notice);
}

static void set_end(struct vigil *vigil)
{
	uint64_t duration = vigil->settings->duration_ms;

	vigil->end = duration && !vigil->recorder->waiting ? monotonic_ms() + duration : NEVER;
}

static void dump_for_trigger(struct vigil *vigil)
{
	struct error error;
	struct dump *dump = dump_new(vigil->recorder, &error);

	if (dump) {
		dump->order = vigil->fired;
		dump_secure(dump);
	} else {
		progress_warn(vigil->progress, "a trigger made no dump: %s", error.message);
	}
	window_unpin(vigil->recorder->window);
}

static void start_for_trigger(struct vigil *vigil)
{
	struct error error;

	monitor_begin_change(vigil->recorder->monitor, false);
	progress_begin_file(vigil->progress, monotonic_ms() + 1);
	if (recording_go(vigil->recorder, &error) < 0)
		progress_fail(vigil->progress, &error);
	monitor_end_change(vigil->recorder->monitor);
	set_end(vigil);
}

/* After a stop or a start, the trigger is left for the last file to name. */
static void act(struct vigil *vigil)
{
	enum trigger_action action = settings_action(vigil->settings);
	struct recorder *recorder = vigil->recorder;

	vigil->action_due = NEVER;
	if (action == ACTION_STOP)
		progress_end(vigil->progress, END_TRIGGER, NULL);
	if (action == ACTION_START)
		start_for_trigger(vigil);
	if (action == ACTION_DUMP)
		dump_for_trigger(vigil);
	if (action == ACTION_ROTATE)
		drain_rotate(recorder->drain, &vigil->fired);
	if (action == ACTION_DUMP || action == ACTION_ROTATE)
		vigil->fired.trigger[0] = '\0';
}

/* Not before the stopped events have been taken, so that their file ends with them. */
static void turn_on_again(struct vigil *vigil)
{
	struct recorder *recorder = vigil->recorder;
	struct error error;

	if (settings_action(vigil->settings) == ACTION_STOP ||
	    (recorder->drain && drain_is_rotating(recorder->drain)))
		return;

	vigil->stopped_by_other = false;
	monitor_begin_change(recorder->monitor, !recorder->waiting);
	if (source_set_tracing(&recorder->source, true, &error) < 0)
		progress_fail(vigil->progress, &error);
	monitor_end_change(recorder->monitor);
}

/* The rings of CPUs that come later are read at checkpoints, and at each look. */
static void learn_names(struct vigil *vigil)
{
	bool ready = false;

	for (size_t i = POLLED_NAMES; i < vigil->first_trigger; i++) {
		ready |= vigil->polled[i].revents & POLLIN;
		if (vigil->polled[i].revents & POLLERR)
			vigil->polled[i].fd = -1;
	}

	if (vigil->recorder->source.tasks && !vigil->recorder->window &&
	    (ready || monotonic_ms() >= vigil->next_look))
		tasks_collect(vigil->recorder->source.tasks);
	if (ready)
		sleep_ms(REST_MS);
}

static void look_at_triggers(struct vigil *vigil, bool everything)
{
	if (vigil->recorder->triggers)
		triggers_look(vigil->recorder->triggers, vigil->polled + vigil->first_trigger,
			      everything, fire, vigil);
}

static uint64_t look_interval(const struct vigil *vigil)
{
	return vigil->recorder->window ? SLOWEST_CHECK_MS : LOOK_INTERVAL_MS;
}

static void look(struct vigil *vigil)
{
	struct recorder *recorder = vigil->recorder;

	metadata_refresh(&recorder->metadata, false);
	if (recorder->drain)
		drain_set_rotate_size(recorder->drain, recorder_rotate_size(recorder));

	/* Without pages, nothing needs the names of tasks that have ended. */
	if (!recorder->drain && !recorder->window &&
	    names_count(recorder->source.names) > IDLE_NAMES)
		source_forget_dead_tasks(&recorder->source, monotonic_ns(), NULL);
}

static uint64_t check_interval(const struct vigil *vigil)
{
	uint64_t at_checkpoints =
		MIN(MAX(vigil->settings->sync_interval_ms, LOOK_INTERVAL_MS), SLOWEST_CHECK_MS);

	return vigil->recorder->window ? SLOWEST_CHECK_MS : at_checkpoints;
}

static void look_and_check_if_due(struct vigil *vigil)
{
	struct pollfd *monitor = &vigil->polled[POLLED_MONITOR];
	uint64_t now = monotonic_ms();

	if (monitor->revents) {
		monitor->fd = -1;
		vigil->next_check = MIN(vigil->next_check, now + SETTLE_MS);
	}

	if (now >= vigil->next_check) {
		recorder_check_kernel(vigil->recorder, false);
		monitor->fd = monitor_fd(vigil->recorder->monitor);
		vigil->next_check = now + check_interval(vigil);
	}

	if (now >= vigil->next_look) {
		look(vigil);
		vigil->next_look = now + look_interval(vigil);
	}
}

/* Returns whether the end has been asked for. */
static bool wait_and_serve(struct vigil *vigil)
{
	uint64_t deadline =
		MIN(MIN(vigil->next_look, vigil->next_check), MIN(vigil->end, vigil->action_due));
	struct recorder *recorder = vigil->recorder;
	bool ending;

	if (recorder->triggers) {
		uint64_t own = triggers_prepare_wait(recorder->triggers,
						     vigil->polled + vigil->first_trigger);

		deadline = MIN(deadline, own);
	}
	if (poll(vigil->polled, vigil->polled_count, timeout_until(deadline)) < 0)
		sleep_ms(REST_MS);

	/* A command's last act may be what a trigger waits for. */
	ending = vigil->polled[POLLED_END].revents;
	look_at_triggers(vigil, ending);
	if (ending)
		return true;

	if (monotonic_ms() >= vigil->action_due)
		act(vigil);
	if (vigil->stopped_by_other)
		turn_on_again(vigil);
	if (vigil->polled[POLLED_REQUESTS].revents)
		requests_serve(recorder);

	learn_names(vigil);
	if (monotonic_ms() >= vigil->end)
		progress_end(vigil->progress, END_DURATION, NULL);
	else
		look_and_check_if_due(vigil);
	return false;
}

int vigil_keep(struct recorder *recorder, char trigger[HEADER_NOTE_SIZE], struct error *error)
{
	const struct settings *settings = recorder->setup.settings;
	bool streams = !recorder->window;
	const struct rings *names =
		streams && recorder->source.tasks && !settings->poll_interval_us ?
			tasks_rings(recorder->source.tasks) :
			NULL;
	struct vigil vigil = {
		.recorder = recorder,
		.settings = settings,
		.progress = recorder->setup.progress,
		.first_trigger = POLLED_NAMES + (names ? names->count : 0),
		.action_due = NEVER,
	};

	vigil.polled_count =
		vigil.first_trigger +
		(recorder->triggers ? triggers_descriptor_count(recorder->triggers) : 0);
	vigil.polled = calloc(vigil.polled_count, sizeof(*vigil.polled));
	if (!vigil.polled)
		return error_no_memory(error);

	vigil.polled[POLLED_END] = (struct pollfd){ progress_end_fd(vigil.progress), POLLIN, 0 };
	vigil.polled[POLLED_REQUESTS] = (struct pollfd){ recorder->requests.wake_fd, POLLIN, 0 };
	vigil.polled[POLLED_MONITOR] = (struct pollfd){ monitor_fd(recorder->monitor), POLLIN, 0 };
	vigil.next_look = vigil.next_check = monotonic_ms() + look_interval(&vigil);
	for (uint32_t cpu = 0; names && cpu < names->count; cpu++)
		vigil.polled[POLLED_NAMES + cpu] =
			(struct pollfd){ names->all[cpu].data_fd, POLLIN, 0 };

	set_end(&vigil);
	while (!wait_and_serve(&vigil))
		continue;

	memcpy(trigger, vigil.fired.trigger, HEADER_NOTE_SIZE);
	free(vigil.polled);
	return 0;
}
