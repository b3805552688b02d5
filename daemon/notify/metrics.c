/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "notify/metrics.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/version.h"
#include "core/log.h"

struct metrics {
	const struct runtime *runtime;
	struct sessions *sessions;
	struct subscription subscription;
	struct event *timer;
	bool writing;
	bool stale;
	bool failing; /* a failure is logged once, and not at every interval */

	/* The job's, while it is writing. */
	char path[PATH_MAX];
	struct buffer text;
	struct error error;
};

/* Each comes from a key of the session's JSON object, or of an object within it. */
static const struct metric {
	const char *name;
	const char *within;
	const char *key;
	const char *help;
} all_metrics[] = {
	{ "session_recording", NULL, "state", "Whether the session is recording." },
	{ "session_down", NULL, "wanted",
	  "Whether the session is wanted, and neither records nor waits for its trigger." },
	{ "events_total", "total", "events", "Events that were recorded." },
	{ "lost_events_total", "total", "lost", "Events that were lost." },
	{ "bytes_total", "total", "bytes", "Bytes that were recorded." },
	{ "files_total", "total", "files", "Files that were completed." },
	{ "failed_files_total", "total", "failed_files", "Files that could not be completed." },
	{ "triggers_total", "triggers", "fired", "Firings that were acted on." },
	{ "suppressed_triggers_total", "triggers", "suppressed",
	  "Firings that came too soon after another." },
	{ "hooks_total", "hooks", "succeeded", "Runs of on-complete that succeeded." },
	{ "hook_failures_total", "hooks", "failed", "Runs of on-complete that failed." },
	{ "abandoned_hooks_total", "hooks", "abandoned",
	  "Files for which on-complete was given up, or found its queue full." },
	{ "buffer_fill_percent", NULL, "buffer_fill", "How full the fullest CPU's ring is." },
	{ "checkpoint_age_seconds", NULL, "checkpoint_age_ms", "Time since the last checkpoint." },
	{ "window_seconds", NULL, "window_ms", "How far back a dump would reach." },
	{ "window_bytes", NULL, "window_bytes", "Memory that the window takes." },
};

static bool is_at_work(const json_t *session)
{
	const char *state = json_string_value(json_object_get(session, "state"));

	return strcmp(state, "recording") == 0 || strcmp(state, "waiting") == 0;
}

static void add_sample(const struct metric *metric, const json_t *session, struct buffer *out)
{
	const json_t *value = json_object_get(
		metric->within ? json_object_get(session, metric->within) : session, metric->key);
	json_int_t number = json_integer_value(value);
	char fraction[8] = "";

	if (json_is_string(value))
		number = strcmp(json_string_value(value), "recording") == 0;
	else if (json_is_boolean(value))
		number = json_is_true(value) && !is_at_work(session);
	else if (!json_is_integer(value))
		return;

	if (text_ends_with(metric->key, "_ms")) {
		text_format(fraction, sizeof(fraction), ".%03d", (int)(number % 1000));
		number /= 1000;
	}

	buffer_printf(out, "flyrec_%s{session=\"%s\"} %" JSON_INTEGER_FORMAT "%s\n", metric->name,
		      json_string_value(json_object_get(session, "name")), number, fraction);
}

/* Once the daemon is dead, its last file says by this whether anything should be recording. */
static void add_wanted_count(const json_t *sessions, struct buffer *out)
{
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(sessions); i++)
		count += json_is_true(json_object_get(json_array_get(sessions, i), "wanted"));

	buffer_printf(out,
		      "# HELP flyrec_wanted_sessions Sessions that should be recording.\n"
		      "# TYPE flyrec_wanted_sessions gauge\n"
		      "flyrec_wanted_sessions %zu\n",
		      count);
}

static void compose(struct sessions *all, struct buffer *out)
{
	json_auto_t *sessions = sessions_describe(all, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(all_metrics); i++) {
		const struct metric *metric = &all_metrics[i];

		buffer_printf(out, "# HELP flyrec_%s %s\n# TYPE flyrec_%s %s\n", metric->name,
			      metric->help, metric->name,
			      text_ends_with(metric->name, "_total") ? "counter" : "gauge");
		for (size_t j = 0; j < json_array_size(sessions); j++)
			add_sample(metric, json_array_get(sessions, j), out);
	}

	add_wanted_count(sessions, out);
	buffer_printf(out,
		      "# HELP flyrec_build_info The version of the running daemon.\n"
		      "# TYPE flyrec_build_info gauge\n"
		      "flyrec_build_info{version=\"%s\"} 1\n",
		      build_version);
	buffer_printf(out,
		      "# HELP flyrec_heartbeat_timestamp_seconds When flyrecd wrote this file.\n"
		      "# TYPE flyrec_heartbeat_timestamp_seconds gauge\n"
		      "flyrec_heartbeat_timestamp_seconds %" PRIu64 "\n",
		      realtime_ms() / 1000);
	out->failed |= !sessions;
}

static void write_file(void *context)
{
	struct metrics *metrics = context;

	if (metrics->text.failed)
		error_no_memory(&metrics->error);
	else if (io_replace_file(AT_FDCWD, metrics->path, &metrics->text, 0644, false) < 0)
		error_errno(&metrics->error, "cannot write %s", metrics->path);
}

static void wind_up(struct metrics *metrics)
{
	if (!metrics->failing)
		log_error("metrics-file", &metrics->error);
	metrics->failing = error_is_set(&metrics->error);
	metrics->writing = false;
	buffer_clear(&metrics->text);
}

static void conclude(void *context)
{
	struct metrics *metrics = context;

	wind_up(metrics);
	if (metrics->stale)
		metrics_update(metrics);
}

void metrics_update(struct metrics *metrics)
{
	const struct config *config = &metrics->runtime->config;
	const struct timeval interval = { (time_t)(config->metrics_interval_ms / 1000),
					  (suseconds_t)(config->metrics_interval_ms % 1000 *
							1000) };

	metrics->stale = metrics->writing;
	if (metrics->writing || !config->metrics_file)
		return;

	event_add(metrics->timer, &interval);
	text_format(metrics->path, sizeof(metrics->path), "%s", config->metrics_file);
	metrics->error = (struct error){ 0 };
	compose(metrics->sessions, &metrics->text);
	metrics->writing = true;
	if (loop_start_job(metrics->runtime->loop, write_file, conclude, metrics, &metrics->error) <
	    0)
		wind_up(metrics);
}

static void tick(UNUSED evutil_socket_t fd, UNUSED short what, void *metrics)
{
	metrics_update(metrics);
}

static void receive(void *metrics, UNUSED const struct bus_message *message)
{
	metrics_update(metrics);
}

struct metrics *metrics_open(struct sessions *sessions, struct error *error)
{
	struct runtime *runtime = sessions_runtime(sessions);
	struct metrics *metrics = calloc(1, sizeof(*metrics));

	if (metrics)
		*metrics = (struct metrics){ runtime, sessions,
					     .timer = event_new(loop_base(runtime->loop), -1, 0,
								tick, metrics) };
	if (!metrics || !metrics->timer) {
		free(metrics);
		error_no_memory(error);
		return NULL;
	}

	bus_subscribe(&runtime->bus, &metrics->subscription, receive, metrics);
	return metrics;
}

void metrics_close(struct metrics *metrics)
{
	if (metrics)
		event_free(metrics->timer);
	free(metrics);
}
