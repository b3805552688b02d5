/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "record/finish.h"
#include "record/recording.h"

int recorder_open_flow(struct recorder *recorder, struct error *error)
{
	const struct recorder_setup *setup = &recorder->setup;

	recorder->queue = queue_new(setup->settings->queue_size, recorder->part.layout.size, error);
	if (!recorder->queue)
		return -1;

	recorder->writer = writer_start(
		&(struct writer_setup){
			.part = &recorder->part,
			.owner = setup->owner,
			.min_free = recorder->ledger.facts.min_free,
			.queue = recorder->queue,
			.progress = setup->progress,
		},
		error);
	if (!recorder->writer)
		return -1;

	recorder->drain = drain_start(
		&(struct drain_setup){
			.rings = &recorder->source.rings,
			.tasks = recorder->source.tasks,
			.layout = recorder->part.layout,
			.poll_interval_us = (uint64_t)setup->settings->poll_interval_us,
			.sync_interval_ms = setup->settings->sync_interval_ms,
			.queue = recorder->queue,
			.progress = setup->progress,
		},
		error);
	return recorder->drain ? 0 : -1;
}

void recorder_close_flow(struct recorder *recorder)
{
	/* This comes first, because an erased ring changes how the last checkpoint counts. */
	if (recorder->drain) {
		metadata_refresh(&recorder->metadata, true);
		source_complete_names(&recorder->source);
	}

	drain_stop(recorder->drain);
	writer_stop(recorder->writer);
	drain_free(recorder->drain);
	queue_free(recorder->queue);
	recorder->drain = NULL;
	recorder->writer = NULL;
	recorder->queue = NULL;
}

void recorder_take_latency(struct recorder *recorder)
{
	struct buffer *text = &recorder->part.latency_text;
	struct error error;

	metadata_refresh(&recorder->metadata, true);
	source_complete_names(&recorder->source);
	if (instance_read(recorder->source.buffers[0], "trace", text, &error) < 0)
		progress_fail(recorder->setup.progress, &error);
}

static int finish_as_owner(void *context, struct error *error)
{
	struct recorder *recorder = context;

	if (finish_part(&recorder->part, recorder->setup.progress, error) < 0)
		return -1;

	finish_report(&recorder->part, recorder->setup.progress);
	return 0;
}

void recorder_report_unfinished(struct recorder *recorder, const struct error *cause)
{
	struct progress *progress = recorder->setup.progress;
	const char *path = recorder->ledger.facts.path;
	struct report *report;

	progress_fail(progress, cause);
	report = progress_hold(progress);
	text_format(report->file, sizeof(report->file), "%s" SUFFIX_PART, path);
	if (!text_starts_with(report->error.message, cause->message))
		error_add_line(&report->error, "%s", cause->message);
	error_add_line(&report->error, "to save what was recorded, run `flyrec recover` on %s",
		       report->file);
	report->lost_exact = false;
	progress_release(progress);
}

bool recorder_finish(struct recorder *recorder)
{
	struct error error;

	if (identity_run(recorder->setup.owner, finish_as_owner, recorder, &error) == 0)
		return true;

	recorder_report_unfinished(recorder, &error);
	return false;
}

static int discard_as_owner(void *context, UNUSED struct error *error)
{
	struct recorder *recorder = context;

	return target_remove_file(&recorder->part.target, SUFFIX_PART);
}

void recorder_discard(struct recorder *recorder)
{
	struct error ignored;

	if (recorder->part.fd >= 0)
		identity_run(recorder->setup.owner, discard_as_owner, recorder, &ignored);
	progress_set_file(recorder->setup.progress, "");
}

/* The ring is the last to go, since it holds what a crash during finishing would need. */
static void *run(void *argument)
{
	struct recorder *recorder = argument;
	struct progress *progress = recorder->setup.progress;
	bool complete = recorder->ledger.fd < 0 ? recording_run(recorder) : recovery_run(recorder);
	struct error error;

	if (source_remove(&recorder->source, &error) < 0) {
		progress_warn(progress, "%s; the next start of flyrecd tries again", error.message);
		recorder->keep_record = true;
	}

	metadata_clear(&recorder->metadata);
	part_clear(&recorder->part);
	ledger_close(&recorder->ledger, !recorder->keep_record);
	progress_set_state(progress, complete ? STATE_COMPLETE : STATE_FAILED);
	return NULL;
}

static struct recorder *launch(const struct recorder_setup *setup, const struct ledger *ledger,
			       struct error *error)
{
	struct recorder *recorder = calloc(1, sizeof(*recorder));

	if (!recorder || part_init(&recorder->part, error) < 0) {
		error_no_memory(error);
		free(recorder);
		return NULL;
	}

	recorder->setup = *setup;
	recorder->ledger = *ledger;
	recorder->marker_fd = -1;
	pthread_mutex_init(&recorder->marker_lock, NULL);
	source_init(&recorder->source, &recorder->ledger, recorder->part.names, setup->progress);
	recorder->metadata = (struct metadata){
		.source = &recorder->source,
		.part = &recorder->part,
		.progress = setup->progress,
	};

	if (thread_start(&recorder->thread, "flyrec-session", run, recorder, error) < 0) {
		part_clear(&recorder->part);
		free(recorder);
		return NULL;
	}

	return recorder;
}

struct recorder *recorder_start(const struct recorder_setup *setup, struct error *error)
{
	struct ledger none;

	ledger_init(&none);
	return launch(setup, &none, error);
}

struct recorder *recorder_recover(const struct recorder_setup *setup, struct ledger *ledger,
				  struct error *error)
{
	struct recorder *recorder = launch(setup, ledger, error);

	if (recorder)
		ledger_init(ledger);
	return recorder;
}

int recorder_mark(struct recorder *recorder, const char *text, struct error *error)
{
	struct buffer line = { 0 };
	int result = 0;

	text_escape(text, &line);
	pthread_mutex_lock(&recorder->marker_lock);
	if (line.failed)
		result = error_no_memory(error);
	else if (!line.size || line.size > MARKER_MAX)
		result = error_usage(error, "a marker takes from 1 to %d bytes", MARKER_MAX);
	else if (recorder->marker_fd < 0)
		result = error_set(error, "session %s takes no markers now", recorder->setup.name);
	else if (io_write(recorder->marker_fd, line.data, line.size) < 0)
		result = error_errno(error, "cannot mark session %s", recorder->setup.name);
	pthread_mutex_unlock(&recorder->marker_lock);

	buffer_clear(&line);
	return result;
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;

	pthread_join(recorder->thread, NULL);
	pthread_mutex_destroy(&recorder->marker_lock);
	free(recorder);
}
