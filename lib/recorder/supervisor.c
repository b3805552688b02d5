/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The loop of a session's own thread while it is armed or running. It serves requests and triggers,
 * checks the kernel and collects task names. It does no file I/O, so a stuck disk delays nothing.
 */
#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "trigger/dating.h"
#include "capture/history-drain.h"
#include "capture/membership.h"
#include "kernel/cgroup.h"
#include "recorder/resume-store.h"
#include "recorder/recorder-private.h"
#include "trigger/policy.h"

#define REFRESH_INTERVAL_MS 500

/* inotify reports most interference at once; this finds the rest. */
#define SLOWEST_CHECK_MS 5000

/* A tool that resets an instance writes many files in a row. */
#define SETTLE_MS 100

#define IDLE_NAMES 4096
#define REST_MS 10

enum { POLLED_END, POLLED_REQUESTS, POLLED_MONITOR, POLLED_CLOCK, POLLED_CGROUPS, POLLED_NAMES };

struct supervisor {
	struct recorder *recorder;
	struct history_drain *history_drain; /* or NULL */
	struct pollfd *polled;
	size_t first_trigger; /* in @polled, after the rings of names */
	size_t polled_count;
	uint64_t next_refresh;
	uint64_t next_listing; /* of the enabled events */
	uint64_t next_check;
	uint64_t next_membership;
	uint64_t end;
	bool stopped_by_other; /* a traceoff trigger has fired, and tracing is still off */
};

static bool is_running(const struct supervisor *supervisor)
{
	return lifecycle_state(supervisor->recorder->lifecycle) == RECORDER_RUNNING;
}

static bool is_paused(const struct supervisor *supervisor)
{
	return lifecycle_state(supervisor->recorder->lifecycle) == RECORDER_PAUSED;
}

/* Stores all that the next recorder needs if this daemon dies now. */
static void store_state(const struct supervisor *supervisor)
{
	struct resume_state *state = &supervisor->recorder->resume;

	state->ends_at = supervisor->end == UINT64_MAX ? 0 : supervisor->end;
	triggers_save(supervisor->recorder->triggers, &state->markers, &state->processes);
	resume_store_update(supervisor->recorder, IGNORE_ERROR);
}

static void start_duration(struct supervisor *supervisor)
{
	uint64_t duration = supervisor->recorder->settings->duration_ms;

	supervisor->end =
		duration && is_running(supervisor) ? monotonic_ms() + duration : UINT64_MAX;
}

/* What the rings hold before a start trigger is erased, so it must stay in them. */
static void start_history(struct supervisor *supervisor)
{
	struct recorder *recorder = supervisor->recorder;
	struct error error;

	if (!recorder->settings->history_ms || supervisor->history_drain ||
	    !(is_running(supervisor) || is_paused(supervisor)))
		return;

	supervisor->history_drain = history_drain_start(recorder->window, &recorder->capture,
							recorder->settings, &error);
	if (!supervisor->history_drain)
		progress_fail(recorder->progress, &error);
	flight_tend_names(recorder->flight);
}

static void act_if_due(struct supervisor *supervisor)
{
	struct recorder *recorder = supervisor->recorder;
	struct file_order order;
	struct error error;

	switch (trigger_timing_take_action(&recorder->resume.trigger, recorder->settings,
					   monotonic_ms(), &order)) {
	case ACTION_START:
		if (!is_running(supervisor) &&
		    lifecycle_move(recorder->lifecycle, RECORDER_RUNNING, &error) < 0)
			progress_fail(recorder->progress, &error);
		start_duration(supervisor);
		start_history(supervisor);
		break;
	case ACTION_STOP:
		progress_end(recorder->progress, END_TRIGGER, NULL);
		break;
	case ACTION_DUMP:
		if (flight_reserve_dump(recorder->flight, &order, NULL, &error) < 0)
			progress_warn(recorder->progress, "a trigger made no dump: %s",
				      error.message);
		flight_secure_dumps(recorder->flight);
		window_unpin(recorder->window);
		recorder->resume.pinned = false;
		break;
	case ACTION_ROTATE:
		streaming_rotate(recorder->streaming, &order);
		break;
	case ACTION_UNCHOSEN:
		return;
	}
	store_state(supervisor);
}

/* The time for --trigger-interval, from which a program's firing is exempt. */
static uint64_t interval_time(const struct detection *detection)
{
	return detection->kind == TRIGGER_APP ? TRIGGER_NEVER : detection->time_ns / 1000000;
}

static void make_way_for(struct supervisor *supervisor, const struct detection *detection)
{
	struct recorder *recorder = supervisor->recorder;
	enum trigger_action action = settings_action(recorder->settings);

	if ((action == ACTION_DUMP || action == ACTION_ROTATE) && !is_paused(supervisor) &&
	    trigger_timing_gives_way(&recorder->resume.trigger, detection->text,
				     interval_time(detection))) {
		recorder->resume.trigger.due = 0;
		act_if_due(supervisor);
	}
}

static bool accepts_firing(const struct supervisor *supervisor, const struct detection *detection)
{
	struct flight *flight = supervisor->recorder->flight;
	struct error error;

	if (is_paused(supervisor) ||
	    !trigger_timing_accepts(&supervisor->recorder->resume.trigger,
				    interval_time(detection)) ||
	    (flight && !flight_takes_trigger(flight, detection->text)))
		return false;
	if (!flight || flight_check_room(flight, &error) == 0)
		return true;

	progress_warn(supervisor->recorder->progress, "a trigger made no dump: %s", error.message);
	return false;
}

static void fire(void *context, const struct detection *detection)
{
	struct supervisor *supervisor = context;
	enum trigger_kind kind = detection->kind;
	struct recorder *recorder = supervisor->recorder;
	struct notice notice = { .kind = NOTICE_TRIGGERED };
	struct status *status;
	bool accepted;

	if (kind == TRIGGER_TRACEOFF && (supervisor->stopped_by_other || is_paused(supervisor)))
		return;

	make_way_for(supervisor, detection);
	accepted = accepts_firing(supervisor, detection);
	supervisor->stopped_by_other |= kind == TRIGGER_TRACEOFF;
	status = progress_lock(recorder->progress);
	status->triggers_fired += accepted;
	status->triggers_suppressed += detection->count - accepted;
	progress_unlock(recorder->progress);
	if (accepted) {
		struct detection dated = *detection;
		struct firing firing = { 0 };

		if (recorder->window && is_running(supervisor))
			dating_search_window(&dated, &recorder->capture, recorder->window);
		firing.time =
			dated.trace_time ?
				dated.trace_time :
				time_of_day_trace_time(metadata_time_of_day(recorder->metadata),
						       dated.time_ns);
		text_format(firing.text, sizeof(firing.text), "%s", detection->text);
		recorder->resume.pinned =
			trigger_timing_fire(&recorder->resume.trigger, recorder->settings, kind,
					    &firing, dated.time_ns / 1000000) &&
			recorder->window && is_running(supervisor);
	}
	if (accepted || kind == TRIGGER_MARKER)
		store_state(supervisor);
	if (!accepted && kind == TRIGGER_APP)
		app_inbox_note_refusal(recorder->setup.app_inbox, detection->uid);
	if (!accepted)
		return;

	/* In a flood, what led up to the trigger would be overwritten during the delay. */
	if (recorder->resume.pinned)
		window_pin(recorder->window);

	text_format(notice.text, sizeof(notice.text), "%s", recorder->resume.trigger.fired.text);
	progress_post(recorder->progress, &notice);
}

/* After a traceoff trigger. Waits for the rotation, so the file ends with the stopped events. */
static void turn_on_again(struct supervisor *supervisor)
{
	struct recorder *recorder = supervisor->recorder;
	struct error error;

	if (settings_action(recorder->settings) == ACTION_STOP ||
	    (recorder->streaming && streaming_is_rotating(recorder->streaming)))
		return;

	supervisor->stopped_by_other = false;
	monitor_begin_change(recorder->monitor, is_running(supervisor));
	if (capture_set_tracing(&recorder->capture, true, &error) < 0)
		progress_fail(recorder->progress, &error);
	monitor_end_change(recorder->monitor);
}

/* Sets the session up again if something else has changed it. */
static void check_kernel(const struct supervisor *supervisor, bool thorough)
{
	struct recorder *recorder = supervisor->recorder;

	if (monitor_check(recorder->monitor, thorough)) {
		monitor_restore(recorder->monitor, is_running(supervisor) || is_paused(supervisor));
		metadata_reread_formats(recorder->metadata);
		capture_scan_tasks_again(&recorder->capture);
		if (recorder->triggers)
			triggers_refresh(recorder->triggers);
	}

	if (recorder->flight) {
		flight_store_exactness(recorder->flight);
		flight_retry_dumps(recorder->flight);
	}
	output_tidy(recorder->output);
	store_state(supervisor);
}

static void serve_requests(const struct supervisor *supervisor)
{
	struct open_requests taken = requests_take(supervisor->recorder->requests);
	struct error error;

	if (taken.paused != is_paused(supervisor) &&
	    lifecycle_move(supervisor->recorder->lifecycle,
			   taken.paused ? RECORDER_PAUSED : RECORDER_RUNNING, &error) < 0)
		progress_fail(supervisor->recorder->progress, &error);

	if (supervisor->recorder->flight)
		flight_secure_dumps(supervisor->recorder->flight);

	/* Restoring the setup before a rotation leaves only the old file inexact. */
	if (taken.check_time || taken.rotation_ticket)
		check_kernel(supervisor, true);
	if (taken.rotation_ticket)
		streaming_rotate(supervisor->recorder->streaming,
				 &(struct file_order){ .reason = END_ROTATE,
						       .ticket = taken.rotation_ticket });
	if (taken.check_time) {
		progress_lock(supervisor->recorder->progress)->checked_at = taken.check_time;
		progress_unlock_and_notify(supervisor->recorder->progress);
	}
}

/* The rings of CPUs that come online later are not polled, but read at each refresh. */
static void collect_names(struct supervisor *supervisor)
{
	struct tasks *tasks = supervisor->recorder->capture.tasks;
	bool ready = false;

	for (size_t i = POLLED_NAMES; i < supervisor->first_trigger; i++) {
		ready |= supervisor->polled[i].revents & POLLIN;
		if (supervisor->polled[i].revents & POLLERR)
			supervisor->polled[i].fd = -1;
	}

	if (tasks && (ready || (supervisor->recorder->streaming &&
				monotonic_ms() >= supervisor->next_refresh)))
		tasks_collect(tasks);
	if (ready)
		sleep_ms(REST_MS);
}

static uint64_t refresh_interval(const struct supervisor *supervisor)
{
	return supervisor->recorder->flight ? SLOWEST_CHECK_MS : REFRESH_INTERVAL_MS;
}

/* The session knows its own events. Another program's are to be expected only in its own buffer. */
static enum refresh choose_depth(struct supervisor *supervisor, uint64_t now)
{
	if (now < supervisor->next_listing && !supervisor->recorder->capture.buffers[0]->borrowed)
		return REFRESH_MODULES;

	supervisor->next_listing = now + SLOWEST_CHECK_MS;
	return REFRESH_EVENTS;
}

static void refresh(const struct supervisor *supervisor, enum refresh depth)
{
	struct streaming *streaming = supervisor->recorder->streaming;
	struct capture *capture = &supervisor->recorder->capture;

	if (supervisor->history_drain)
		flight_tend_names(supervisor->recorder->flight);
	else if (supervisor->recorder->flight)
		flight_store_mappings(supervisor->recorder->flight);
	metadata_refresh(supervisor->recorder->metadata, depth);
	if (!streaming)
		return;

	streaming_refresh(streaming);

	/* Without pages, nothing needs the names of tasks that have ended. */
	if (!streaming_is_started(streaming) && names_count(capture->names) > IDLE_NAMES)
		capture_forget_dead_tasks(capture, monotonic_ns(), NULL);
}

static void check_and_refresh_if_due(struct supervisor *supervisor)
{
	uint64_t now = monotonic_ms(),
		 sync_interval = supervisor->recorder->settings->sync_interval_ms;
	struct pollfd *monitor = &supervisor->polled[POLLED_MONITOR];

	if (monitor->revents) {
		monitor->fd = -1;
		supervisor->next_check = MIN(supervisor->next_check, now + SETTLE_MS);
	}

	if (now >= supervisor->next_check || supervisor->polled[POLLED_CLOCK].revents)
		time_of_day_measure(metadata_time_of_day(supervisor->recorder->metadata));

	if (now >= supervisor->next_check) {
		check_kernel(supervisor, false);
		if (monitor->fd < 0)
			supervisor->next_listing = 0;
		monitor->fd = monitor_fd(supervisor->recorder->monitor);
		supervisor->next_check = now + MIN(MAX(sync_interval, refresh_interval(supervisor)),
						   SLOWEST_CHECK_MS);
		/* So that the two share their wakeups. */
		supervisor->next_refresh = now;
	}

	if (now >= supervisor->next_refresh) {
		refresh(supervisor, choose_depth(supervisor, now));
		supervisor->next_refresh = now + refresh_interval(supervisor);
	}
}

static void follow_cgroups_if_due(struct supervisor *supervisor)
{
	struct recorder *recorder = supervisor->recorder;
	const struct pollfd *watch = &supervisor->polled[POLLED_CGROUPS];
	bool has_news = watch->revents && cgroup_watch_has_news(watch->fd);
	uint64_t now = monotonic_ms();
	struct error error;

	if (!has_news && now < supervisor->next_membership)
		return;

	supervisor->next_membership = now + MEMBERSHIP_POLL_MS;
	if (membership_follow(&recorder->capture, recorder->settings, watch->fd, recorder->monitor,
			      &error) < 0) {
		progress_warn(recorder->progress,
			      "tasks that join or leave a cgroup go unnoticed: %s", error.message);
		progress_lose_count(recorder->progress);
	}
}

/* Returns whether the end has been asked for. */
static bool wait_and_serve(struct supervisor *supervisor)
{
	struct triggers *triggers = supervisor->recorder->triggers;
	struct pollfd *of_triggers = supervisor->polled + supervisor->first_trigger;
	uint64_t deadline = triggers ? triggers_prepare_wait(triggers, of_triggers) : UINT64_MAX;
	bool ending;

	deadline = MIN(deadline, MIN(supervisor->next_refresh, supervisor->next_check));
	deadline = MIN(deadline, MIN(supervisor->end, supervisor->recorder->resume.trigger.due));
	deadline = MIN(deadline, supervisor->next_membership);
	if (poll(supervisor->polled, supervisor->polled_count, timeout_until(deadline)) < 0)
		sleep_ms(REST_MS);

	/* Check the triggers even when ending: the command's last act may have fired one. */
	ending = supervisor->polled[POLLED_END].revents;
	if (triggers)
		triggers_look(triggers, of_triggers, ending,
			      &(struct detection_listener){ fire, supervisor });
	if (!progress_end_is_asked(supervisor->recorder->progress))
		act_if_due(supervisor);
	if (ending)
		return true;
	if (supervisor->stopped_by_other && !is_paused(supervisor))
		turn_on_again(supervisor);
	if (supervisor->polled[POLLED_REQUESTS].revents)
		serve_requests(supervisor);
	follow_cgroups_if_due(supervisor);
	collect_names(supervisor);

	if (monotonic_ms() >= supervisor->end)
		progress_end(supervisor->recorder->progress, END_DURATION, NULL);
	else
		check_and_refresh_if_due(supervisor);
	return false;
}

static struct pollfd poll_input(int fd)
{
	return (struct pollfd){ fd, POLLIN, 0 };
}

static int list_descriptors(struct supervisor *supervisor, struct error *error)
{
	struct recorder *recorder = supervisor->recorder;
	bool polls_names = (recorder->streaming || recorder->settings->history_ms) &&
			   recorder->capture.tasks && !recorder->settings->poll_interval_us;
	const struct rings *names = polls_names ? tasks_rings(recorder->capture.tasks) : NULL;
	struct pollfd *polled;

	supervisor->polled_count = supervisor->first_trigger =
		POLLED_NAMES + (names ? names->count : 0);
	if (recorder->triggers)
		supervisor->polled_count += triggers_descriptor_count(recorder->triggers);
	polled = supervisor->polled = calloc(supervisor->polled_count, sizeof(*polled));
	if (!polled)
		return error_no_memory(error);

	polled[POLLED_END] = poll_input(progress_end_fd(recorder->progress));
	polled[POLLED_REQUESTS] = poll_input(requests_fd(recorder->requests));
	polled[POLLED_MONITOR] = poll_input(monitor_fd(recorder->monitor));
	polled[POLLED_CLOCK] =
		poll_input(time_of_day_step_fd(metadata_time_of_day(recorder->metadata)));
	polled[POLLED_CGROUPS] =
		poll_input(membership_is_followed(recorder->settings) ? cgroup_open_watch() : -1);
	for (uint32_t cpu = 0; names && cpu < names->count; cpu++)
		polled[POLLED_NAMES + cpu] = poll_input(names->all[cpu].data_fd);
	return 0;
}

int supervisor_run(struct recorder *recorder, bool resumed, struct error *error)
{
	struct supervisor supervisor = { .recorder = recorder };

	if (list_descriptors(&supervisor, error) < 0)
		return -1;

	supervisor.next_refresh = supervisor.next_check =
		monotonic_ms() + refresh_interval(&supervisor);
	supervisor.next_membership = membership_is_followed(recorder->settings) ? 0 : UINT64_MAX;
	start_duration(&supervisor);
	if (recorder->resume.ends_at)
		supervisor.end = recorder->resume.ends_at;

	start_history(&supervisor);

	/* Something may have turned tracing off before this recorder came. */
	if (resumed)
		check_kernel(&supervisor, false);
	else
		store_state(&supervisor);
	while (!wait_and_serve(&supervisor))
		continue;

	history_drain_stop(supervisor.history_drain);
	capture_warn_of_top_level(&recorder->capture);
	store_state(&supervisor);

	recorder->trigger = recorder->resume.trigger.fired;
	io_close(&supervisor.polled[POLLED_CGROUPS].fd);
	free(supervisor.polled);
	return 0;
}
