/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "recorder/recorder.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "capture/description.h"
#include "capture/triggers.h"
#include "file/name-trim.h"
#include "kernel/controls.h"
#include "output/rotation.h"
#include "output/series.h"

int recorder_describe(struct recorder *recorder, bool all_formats, struct error *error)
{
	uint64_t rotate_size = recorder->setup.settings->rotate_size;
	struct part *part = &recorder->part;

	part->max_size = part->size_limit = recorder->session_file.record.max_size;
	if (rotate_size && (!part->max_size || rotate_size < part->max_size))
		part->size_limit = rotate_size;
	part->with_tgids = recorder->session_file.record.tgids;
	if (description_fill(part, &recorder->source, error) < 0 ||
	    metadata_collect(&recorder->metadata, &part->header, all_formats, error) < 0)
		return -1;
	recorder->dump_date_us = part->header.date_us;
	return progress_set_cpu_count(recorder->setup.progress, part->header.cpu_count, error);
}

int recorder_make_durable(void *context, struct error *error)
{
	const struct recorder *recorder = context;

	if (session_file_sync(&recorder->session_file, error) < 0)
		return -1;
	return recorder->part.fd < 0 ? 0 : part_sync_creation(&recorder->part, error);
}

/* Until a file has shown how many symbols are used, they get an eighth of its size. */
static uint64_t expected_header_size(struct recorder *recorder)
{
	uint64_t limit = recorder->setup.settings->rotate_size, used = recorder->used_symbols_size;
	uint64_t names =
		names_text_size(recorder->source.names) * (recorder->setup.settings->tgids ? 2 : 1);
	uint64_t symbols = recorder->metadata.symbols_size;

	if (recorder->metadata.symbols == SYMBOLS_USED)
		symbols = used ? used + used / 4 : MIN(symbols, limit / 8);
	return recorder->metadata.size_without_symbols + symbols + MIN(names, limit / 4) +
	       recorder->source.rings.count * CPUSTAT_SIZE + recorder->page_size;
}

/* Pages get a quarter of --rotate-size at least. A region must never fill up. */
uint64_t recorder_rotate_size(struct recorder *recorder)
{
	const struct settings *settings = recorder->setup.settings;
	uint64_t most = settings->max_size ? UINT64_MAX : recorder->stream_capacity / 4 * 3;

	if (!settings->rotate_size)
		return settings->rotate_time_ms && !settings->max_size ? most : 0;
	return MIN(MAX(subtract_or_zero(settings->rotate_size, expected_header_size(recorder)),
		       settings->rotate_size / 4),
		   most);
}

static void trim_names(void *context, uint64_t time)
{
	struct recorder *recorder = context;

	if (!recorder->part.resumed)
		name_trim_at_checkpoint(&recorder->part, &recorder->source, time);
}

static void store_inexact(void *context)
{
	struct recorder *recorder = context;
	struct error ignored;

	recorder->session_file.record.inexact = true;
	session_file_update(&recorder->session_file, false, &ignored);
}

void recorder_check_kernel(struct recorder *recorder, bool thorough)
{
	if (monitor_check(recorder->monitor, thorough)) {
		monitor_restore(recorder->monitor, !recorder->waiting);
		metadata_reread_formats(&recorder->metadata);
		source_scan_tasks_again(&recorder->source);
		if (recorder->triggers)
			triggers_refresh(recorder->triggers);
	}

	/* A window has no header on disk that could tell a recovery so. */
	if (recorder->window && !recorder->inexact_chore.run &&
	    !progress_is_exact(recorder->setup.progress)) {
		recorder->inexact_chore =
			(struct work_item){ .run = store_inexact, .context = recorder };
		worker_submit(recorder->worker, &recorder->inexact_chore);
	}
}

/* All of the session's rings, those for names and triggers included. */
static uint64_t size_of_rings(const struct source *source)
{
	uint64_t total = 0, size;
	struct error ignored;

	for (size_t i = 0; i < HOLDINGS_MAX; i++)
		if (source->held[i] &&
		    controls_get_buffer_size(source->held[i], &size, &ignored) == 0)
			total += size;
	return total * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
}

int recorder_open_window(struct recorder *recorder, struct error *error)
{
	recorder->window = window_new(&recorder->source.rings, &recorder->part.layout,
				      &recorder->account, error);
	if (!recorder->window)
		return -1;

	account_commit(&recorder->account, size_of_rings(&recorder->source),
		       window_size(recorder->window));
	return 0;
}

int recorder_open_flow(struct recorder *recorder, struct error *error)
{
	const struct recorder_setup *setup = &recorder->setup;
	bool urgent =
		setup->settings->priority == PRIORITY_DEFAULT && !setup->settings->poll_interval_us;
	const struct part *part = &recorder->part;
	uint64_t rotate_size;

	recorder->page_size = part->layout.size;
	recorder->stream_capacity = part->region_size ? part->region_size : part->largest_file;
	rotate_size = recorder_rotate_size(recorder);
	account_commit(&recorder->account,
		       size_of_rings(&recorder->source) + setup->settings->queue_size, 0);

	recorder->queue = queue_new(setup->settings->queue_size, recorder->part.layout.size, error);
	if (!recorder->queue)
		return -1;

	recorder->writer = writer_start(
		&(struct writer_setup){
			.part = &recorder->part,
			.owner = setup->owner,
			.min_free = recorder->session_file.record.min_free,
			.urgent = urgent,
			.queue = recorder->queue,
			.progress = setup->progress,
			.prepare = recorder_make_durable,
			.checkpoint = trim_names,
			.rotate = rotation_switch,
			.context = recorder,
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
			.urgent = urgent,
			.rotate_size = rotate_size,
			.rotate_slack = rotate_size / 12,
			.rotate_time_ms = setup->settings->rotate_time_ms,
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

void recorder_stop_worker(struct recorder *recorder)
{
	worker_stop(recorder->worker);
	recorder->worker = NULL;
}

bool recorder_finish(struct recorder *recorder)
{
	struct progress *progress = recorder->setup.progress;

	recorder_stop_worker(recorder);
	if (!outputs_finish(recorder, &recorder->part, progress))
		return false;

	outputs_announce(recorder, &recorder->part, &recorder->session_file.record.current,
			 progress, 0);
	return true;
}

void recorder_discard(struct recorder *recorder)
{
	outputs_discard(recorder->setup.owner, &recorder->part);
	progress_set_file(recorder->setup.progress, "");
}

/*
 * The ring is the last to go, since it holds what a crash during finishing would need. Removing an
 * instance waits for the kernel's grace periods, so the result is told first where nothing but the
 * session's own stopped instances is left.
 */
static void *run(void *argument)
{
	struct recorder *recorder = argument;
	struct progress *progress = recorder->setup.progress;
	bool complete, told;
	struct error error;

	thread_join_group(&recorder->threads);
	complete = recorder->session_file.fd < 0 ? recording_run(recorder) : recovery_run(recorder);
	told = complete && recorder->may_tell_early && source_is_private(&recorder->source);

	recorder_stop_worker(recorder);
	part_close(&recorder->part);
	location_close(&recorder->place);
	io_close(&recorder->claim_fd);
	account_commit(&recorder->account, 0, 0);
	window_free(recorder->window);
	if (told)
		progress_set_state(progress, STATE_COMPLETE);

	monitor_close(recorder->monitor);
	triggers_close(recorder->triggers);
	if (source_remove(&recorder->source, &error) < 0) {
		progress_warn(progress, "%s; the next start of flyrecd tries again", error.message);
		recorder->keep_record = true;
	}

	metadata_clear(&recorder->metadata);
	part_clear(&recorder->part);
	session_file_close(&recorder->session_file, !recorder->keep_record);
	progress_hold(progress)->released = true;
	progress_release(progress);
	progress_set_state(progress, complete ? STATE_COMPLETE : STATE_FAILED);
	return NULL;
}

static struct recorder *launch(const struct recorder_setup *setup,
			       const struct session_file *session_file, struct error *error)
{
	struct recorder *recorder = calloc(1, sizeof(*recorder));

	if (!recorder || part_init(&recorder->part, error) < 0) {
		error_no_memory(error);
		free(recorder);
		return NULL;
	}

	recorder->setup = *setup;
	recorder->session_file = *session_file;
	recorder->may_tell_early = session_file->fd < 0;
	recorder->place.dir_fd = recorder->claim_fd = -1;
	recorder->own_budget = BUDGET_UNLIMITED;
	recorder->account.budget = setup->budget ? setup->budget : &recorder->own_budget;
	thread_group_init(&recorder->threads);
	requests_init(&recorder->requests);
	source_init(&recorder->source, &recorder->session_file, recorder->part.names,
		    setup->progress);
	metadata_init(&recorder->metadata, &recorder->source,
		      session_file->fd < 0 ? setup->settings->symbols :
					     session_file->record.symbols);

	if (thread_start(&recorder->thread, "flyrec-session", run, recorder, error) < 0) {
		part_clear(&recorder->part);
		free(recorder);
		return NULL;
	}

	return recorder;
}

struct recorder *recorder_start(const struct recorder_setup *setup, struct error *error)
{
	struct session_file none;

	session_file_init(&none);
	return launch(setup, &none, error);
}

struct recorder *recorder_recover(const struct recorder_setup *setup,
				  struct session_file *session_file, struct error *error)
{
	struct recorder *recorder = launch(setup, session_file, error);

	if (recorder)
		session_file_init(session_file);
	return recorder;
}

uint64_t recorder_activity(struct recorder *recorder)
{
	return thread_group_activity(&recorder->threads);
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;

	pthread_join(recorder->thread, NULL);
	requests_clear(&recorder->requests);
	free(recorder);
}
