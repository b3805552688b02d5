/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/monitor.h"

#include <stdalign.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "kernel/baseline.h"
#include "kernel/controls.h"
#include "kernel/globals.h"

struct watched {
	struct instance *instance;
	struct baseline *baseline;
	enum instance_role role;
	bool recorded; /* its events go into the file */
	struct differences last;
	unsigned int uses;
	char globals[GLOBAL_SETTING_COUNT][GLOBAL_VALUE_SIZE];
};

struct monitor {
	pthread_mutex_t lock;
	struct capture *capture;
	const struct settings *settings;
	struct window *window; /* or NULL */
	int inotify_fd;
	bool armed;
	uint64_t whole_until; /* by capture_now(): the last check that found nothing amiss */
	bool disturbed;	      /* in this check */
	struct watched all[HOLDINGS_MAX];
	size_t count;
};

static bool was_chosen(const struct settings *settings, const struct global_setting *setting)
{
	if (strcmp(setting->path, "set_graph_function") == 0)
		return settings->graph_functions.count > 0;
	if (strcmp(setting->path, "max_graph_depth") == 0)
		return settings->graph_depth >= 0;
	if (strcmp(setting->path, "tracing_thresh") == 0)
		return settings->graph_threshold_us && setting->uses == USES_GRAPH;
	return settings_have_option(settings, setting->name);
}

static int read_globals(struct monitor *monitor, struct watched *watched, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer tracer = { 0 };
	int result = control_get(watched->instance, "current_tracer", &tracer, error);

	watched->uses = globals_used_by(buffer_text(&tracer));
	watched->uses |= monitor->settings->markers ? USES_MARKERS : 0;

	for (size_t i = 0; i < GLOBAL_SETTING_COUNT && result == 0; i++) {
		const struct global_setting *setting = &global_settings[i];
		char *value = watched->globals[i];

		if (!(setting->uses & watched->uses) ||
		    !global_read(setting, watched->instance, value) ||
		    strcmp(value, setting->usual) == 0 || was_chosen(monitor->settings, setting))
			continue;
		if (setting->fatal)
			result = error_set(error, "%s is %s, so %s; set it to %s", setting->name,
					   value, setting->effect, setting->usual);
		else
			progress_warn(monitor->capture->progress, "%s is %s, so %s", setting->name,
				      value, setting->effect);
	}

	return result;
}

static int watch_all(struct monitor *monitor, struct error *error)
{
	const struct capture *capture = monitor->capture;
	const struct holdings *holdings = capture->holdings;
	bool watched_whole = true;

	for (size_t i = 0; i < holdings->instance_count; i++) {
		struct watched *watched = &monitor->all[monitor->count];

		/* Latency timers change their own instance, and check it themselves. */
		if (holdings->instances[i].role == ROLE_GLOBALS ||
		    holdings->instances[i].role == ROLE_TIMERS)
			continue;
		watched->instance = capture->held[i];
		watched->role = holdings->instances[i].role;
		watched->recorded =
			watched->role == ROLE_BUFFER || watched->role == ROLE_SHARED_BUFFER;
		watched->baseline = baseline_new(watched->instance, monitor->inotify_fd, error);
		if (!watched->baseline)
			return -1;
		monitor->count++;
		if (watched->recorded && read_globals(monitor, watched, error) < 0)
			return -1;
		watched_whole &= baseline_is_watched(watched->baseline);
	}

	if (!watched_whole)
		progress_warn(
			capture->progress,
			"another program's clearing or reading of the ring may go unnoticed: inotify is "
			"missing, or at its limits (fs.inotify.max_user_instances, max_user_watches)");
	return 0;
}

struct monitor *monitor_open(struct capture *capture, const struct settings *settings,
			     struct window *window, struct error *error)
{
	struct monitor *monitor = alloc_zeroed(sizeof(*monitor), error);

	if (!monitor)
		return NULL;

	pthread_mutex_init(&monitor->lock, NULL);
	monitor->capture = capture;
	monitor->settings = settings;
	monitor->window = window;
	monitor->inotify_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	if (watch_all(monitor, error) < 0) {
		monitor_close(monitor);
		return NULL;
	}

	return monitor;
}

void monitor_close(struct monitor *monitor)
{
	if (!monitor)
		return;

	for (size_t i = 0; i < monitor->count; i++)
		baseline_free(monitor->all[i].baseline);
	io_close(&monitor->inotify_fd);
	pthread_mutex_destroy(&monitor->lock);
	free(monitor);
}

void monitor_stop_watching(struct monitor *monitor)
{
	GUARD(&monitor->lock);

	io_close(&monitor->inotify_fd);
}

uint64_t monitor_fingerprint(struct monitor *monitor)
{
	uint64_t sum = 0;
	GUARD(&monitor->lock);

	for (size_t i = 0; i < monitor->count; i++)
		sum += baseline_fingerprint(monitor->all[i].baseline) * (2 * i + 1);
	return sum;
}

int monitor_fd(const struct monitor *monitor)
{
	return monitor ? monitor->inotify_fd : -1;
}

/* A watch on a file gives no names, so all events have one size. */
static void read_inotify(struct monitor *monitor)
{
	alignas(struct inotify_event) char events[256 * sizeof(struct inotify_event)];
	ssize_t got;

	do {
		// NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): it is non-blocking
		got = read(monitor->inotify_fd, events, sizeof(events));
		for (ssize_t at = 0; at < got; at += (ssize_t)sizeof(struct inotify_event))
			for (size_t i = 0; i < monitor->count; i++)
				baseline_notice(monitor->all[i].baseline,
						(const struct inotify_event *)(events + at));
	} while (got == (ssize_t)sizeof(events));
}

int monitor_start_over(struct monitor *monitor, struct error *error)
{
	read_inotify(monitor);
	while (monitor->count) {
		baseline_free(monitor->all[--monitor->count].baseline);
		monitor->all[monitor->count] = (struct watched){ 0 };
	}
	return watch_all(monitor, error);
}

/* With a traceoff trigger, tracing that is off fires the trigger and is not a fault. */
static bool expects_tracing_on(const struct monitor *monitor, const struct watched *watched)
{
	if (!watched->recorded)
		return monitor->armed;
	return monitor->capture->tracing_on &&
	       !settings_has_trigger(monitor->settings, TRIGGER_TRACEOFF);
}

/* The user has asked the kernel to turn tracing off, so that is neither a fault nor undone. */
static bool stops_itself(const struct monitor *monitor, const struct watched *watched)
{
	return watched->recorded && (settings_have_command(monitor->settings, "traceoff") ||
				     (watched->uses & USES_NOISE));
}

static const char *consequence(const struct watched *watched)
{
	if (watched->role == ROLE_ALARM || watched->role == ROLE_EXITS)
		return "a trigger may have been missed";
	if (watched->role == ROLE_MAPPINGS)
		return "user stacks may lack their names";
	return watched->role == ROLE_NAMES ? "some tasks may lack their names" :
					     "events may be missing";
}

static void warn_of_differences(const struct monitor *monitor, const struct watched *watched,
				const struct differences *found)
{
	const struct instance *instance = watched->instance;
	const char *name = instance->path + strlen("instances/");
	const char *remedy = instance->borrowed ?
				     "; that buffer is not the session's to set up again" :
				     "; the session sets it up again";
	char place[NAME_MAX + 1] = "the top-level buffer";

	if (instance->path[0])
		text_format(place, sizeof(place), "%.*s", (int)strlen(name) - 1, name);
	progress_warn_each_time(monitor->capture->progress, "in %s, something else %s, so %s%s",
				place, found->text, consequence(watched),
				found->to_restore ? remedy : "");
}

/* Consecutive checks that find interference give one hole, since they share its start. */
static void note_interference(struct monitor *monitor, bool erased)
{
	struct hole hole = { erased ? BEFORE_THE_FILE : monitor->whole_until,
			     capture_now_at_most(monitor->capture), EVERY_STREAM, HOLE_ERASED,
			     UNCOUNTED };

	monitor->disturbed = true;
	progress_lose_count(monitor->capture->progress);
	if (hole.to)
		coverage_log_add_hole(monitor->capture->coverage, hole);
}

/* Tracing that the session's own options have turned off is a pause, from some time since then. */
static void note_own_stop(const struct monitor *monitor, const struct watched *watched,
			  uint64_t now)
{
	struct capture *capture = monitor->capture;

	if (!watched->recorded || !capture->tracing_on ||
	    (!stops_itself(monitor, watched) && expects_tracing_on(monitor, watched)))
		return;
	if (control_is(watched->instance, "tracing_on", "0"))
		coverage_log_open_hole(capture->coverage, HOLE_PAUSED, capture->seen_on_at);
	else if (watched == &monitor->all[0])
		capture->seen_on_at = now;
}

/* Returns whether the instance is recording nothing. */
static bool check_instance(struct monitor *monitor, struct watched *watched, bool thorough)
{
	struct progress *progress = monitor->capture->progress;
	bool may_stop = stops_itself(monitor, watched), stopped_itself;
	unsigned int checks = thorough ? BASELINE_THOROUGH : 0;
	struct differences found;

	if (expects_tracing_on(monitor, watched) && !may_stop)
		checks |= BASELINE_TRACING_ON;
	baseline_compare(watched->baseline, checks, &found);

	if (found.text[0] &&
	    !(watched->last.to_restore && strcmp(found.text, watched->last.text) == 0))
		warn_of_differences(monitor, watched, &found);
	if (watched->recorded && found.module_gone)
		capture_report_erasure(progress);
	if (watched->recorded &&
	    (found.text[0] || found.lasting || watched->last.lasting || found.erased))
		note_interference(monitor, found.erased);

	if (watched->instance->borrowed)
		baseline_accept(watched->baseline);
	watched->last = found;

	stopped_itself = may_stop && expects_tracing_on(monitor, watched) &&
			 control_is(watched->instance, "tracing_on", "0");
	if (stopped_itself)
		progress_warn(
			progress,
			"tracing was turned off, as the session's own options allow, and stays off");
	return stopped_itself || found.off || found.silent;
}

/* Returns whether a global setting leaves the instance nothing to record. */
static bool check_globals(struct monitor *monitor, struct watched *watched)
{
	struct progress *progress = monitor->capture->progress;
	bool fatal = false;

	for (size_t i = 0; i < GLOBAL_SETTING_COUNT; i++) {
		const struct global_setting *setting = &global_settings[i];
		char value[GLOBAL_VALUE_SIZE];
		bool usual, changed;

		if (!(setting->uses & watched->uses) ||
		    !global_read(setting, watched->instance, value))
			continue;
		usual = strcmp(value, setting->usual) == 0;
		changed = strcmp(value, watched->globals[i]) != 0;
		if (changed)
			progress_warn_each_time(
				progress, "something else set %s to '%s' during the recording%s%s",
				setting->name, value, usual ? "" : ", so ",
				usual ? "" : setting->effect);
		fatal |= setting->fatal && !usual;
		if (fatal || (changed && setting->uses != USES_EVENTS))
			note_interference(monitor, false);

		memcpy(watched->globals[i], value, sizeof(value));
	}

	return fatal;
}

static bool can_restore(const struct watched *watched)
{
	return watched->last.to_restore && !watched->instance->borrowed;
}

static bool check_all(struct monitor *monitor, bool thorough)
{
	struct progress *progress = monitor->capture->progress;
	uint64_t now = capture_now(monitor->capture);
	bool interrupted = false, restorable = false;

	monitor->disturbed = false;
	read_inotify(monitor);
	for (size_t i = 0; i < monitor->count; i++) {
		struct watched *watched = &monitor->all[i];
		bool idle = check_instance(monitor, watched, thorough);

		interrupted |=
			idle && watched->role != ROLE_NAMES && watched->role != ROLE_MAPPINGS;
		interrupted |= check_globals(monitor, watched);
		restorable |= can_restore(watched);
		note_own_stop(monitor, watched, now);
	}
	if (monitor->window && window_check_counters(monitor->window, progress))
		note_interference(monitor, true);
	if (!monitor->disturbed)
		monitor->whole_until = now;

	if (settings_have_command(monitor->settings, "snapshot")) {
		progress_warn(progress,
			      "a snapshot takes events out of the ring without counting them");
		progress_lose_count(progress);
	}

	PROGRESS_SET(progress, interrupted, interrupted);
	return restorable;
}

bool monitor_check(struct monitor *monitor, bool thorough)
{
	if (!monitor)
		return false;

	GUARD(&monitor->lock);
	return check_all(monitor, thorough);
}

/* Setting a clock erases a ring, and so does turning the function tracer on. */
void monitor_begin_change(struct monitor *monitor, bool keep_window)
{
	if (!monitor)
		return;

	pthread_mutex_lock(&monitor->lock);
	if (monitor->armed)
		check_all(monitor, false);
	if (monitor->window && keep_window)
		window_read_rings(monitor->window);
}

void monitor_end_change(struct monitor *monitor)
{
	if (!monitor)
		return;

	read_inotify(monitor);
	for (size_t i = 0; i < monitor->count; i++)
		baseline_forget_own_writes(monitor->all[i].baseline);
	if (monitor->window)
		window_accept_counters(monitor->window);
	if (monitor->armed)
		check_all(monitor, false);
	monitor->armed = true;
	pthread_mutex_unlock(&monitor->lock);
}

void monitor_restore(struct monitor *monitor, bool keep_window)
{
	monitor_begin_change(monitor, keep_window);
	for (size_t i = 0; i < monitor->count; i++) {
		struct watched *watched = &monitor->all[i];
		struct error error;

		if (!can_restore(watched))
			continue;
		if (baseline_restore(watched->baseline, &error) < 0)
			progress_warn(monitor->capture->progress,
				      "cannot set the session up again: %s", error.message);
		else
			watched->last.text[0] = '\0';
	}
	monitor_end_change(monitor);
}
