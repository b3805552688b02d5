/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "recorder/recorder.h"

#include <string.h>

#include "base/io.h"
#include "base/scheduling.h"
#include "kernel/controls.h"
#include "recorder/carry.h"
#include "recorder/last-boot.h"
#include "recorder/recorder-private.h"
#include "recorder/recovery.h"
#include "recorder/supervisor.h"
#include "state/directory.h"

/* A tracer or a probe brings symbols of its own, such as ftrace's trampolines. */
struct kallsyms_cache *recorder_symbol_cache(const struct recorder *recorder)
{
	return source_is_private(&recorder->source) ? recorder->setup.kallsyms : NULL;
}

int recorder_collect_metadata(struct recorder *recorder, bool all_formats,
			      struct kallsyms_cache *cache, struct error *error)
{
	struct metadata *metadata = recorder->mode.metadata;

	if (metadata_collect(metadata, recorder->source.buffer_count, all_formats, cache, error) <
	    0)
		return -1;
	return progress_set_cpu_count(recorder->mode.progress,
				      metadata_description(metadata)->cpu_count, error);
}

int recorder_open_flight(struct recorder *recorder, struct error *error)
{
	struct page_layout layout = metadata_layout(recorder->mode.metadata);

	recorder->mode.window = window_new(&recorder->source.rings, &layout, &recorder->account,
					   recorder->carry.dir_fd, error);
	if (recorder->mode.window)
		recorder->flight = flight_new(&recorder->mode, error);
	return recorder->flight ? 0 : -1;
}

static int create_session_file(struct recorder *recorder, struct error *error)
{
	struct session_file *file = &recorder->session_file;

	file->dir_fd = state_open_directory(recorder->setup.state_dir, STATE_SESSIONS, error);
	if (file->dir_fd < 0 || series_begin(recorder->mode.series, error) < 0)
		return -1;

	progress_set_file(recorder->mode.progress, file->record.current.path, 0);
	if (session_file_create(file, error) < 0)
		return -1;

	carry_open(&recorder->carry, file->record.trace_id,
		   recorder->setup.plan || file->record.flight);
	return 0;
}

static int set_up_kernel(struct recorder *recorder, struct error *error)
{
	CLEANUP(setup_clear) struct setup setup = {
		.name = recorder->mode.name,
		.source = &recorder->source,
		.settings = recorder->mode.settings,
		.privileged = !credentials_are_restricted(recorder->mode.owner),
	};
	uint64_t trace_id = recorder->session_file.record.trace_id;

	if (setup_check(&setup, recorder->setup.tracefs, trace_id, error) < 0 ||
	    create_session_file(recorder, error) < 0 || setup_obtain_buffers(&setup, error) < 0 ||
	    last_boot_save(&recorder->mode, error) < 0 ||
	    setup_configure_buffers(&setup, error) < 0)
		return -1;
	if (!setup.settings->trigger_count)
		return 0;

	recorder->triggers = triggers_open(&setup, error);
	return recorder->triggers ? 0 : -1;
}

/* Scan /proc after tracing is on, unless tasks that exit meanwhile would lack a name or tgid. */
static bool scans_tasks_later(const struct recorder *recorder)
{
	const struct settings *settings = recorder->mode.settings;

	return settings->extract ||
	       (recorder->source.tasks && !settings->tgids && !settings->adopt);
}

static int set_up_output(struct recorder *recorder, struct error *error)
{
	struct mode_setup *mode = &recorder->mode;
	const struct settings *settings = mode->settings;

	/* An adopted buffer may hold events that are no longer enabled. */
	if (recorder_collect_metadata(recorder, settings->all_formats || settings->adopt,
				      recorder_symbol_cache(recorder), error) < 0)
		return -1;

	/* Otherwise most of each rotated file would be the same table of symbols. */
	if (settings->rotate_size && !settings->symbols_chosen &&
	    metadata_limit_symbols(mode->metadata, settings->rotate_size / 2))
		recorder->session_file.record.symbols = SYMBOLS_USED;

	if (mode->source->of_last_boot)
		last_boot_describe_extract(mode);
	if (!scans_tasks_later(recorder))
		source_scan_tasks(mode->source);
	last_boot_prepare_next(mode);
	series_make_room(mode->series, 0);

	if (mode->source->flight && recorder_open_flight(recorder, error) < 0)
		return -1;
	if (!settings->extract) {
		mode->monitor = monitor_open(mode->source, settings, mode->window, error);
		if (!mode->monitor)
			return -1;
	}
	if (!recorder->flight)
		recorder->streaming = streaming_open(mode, NULL, error);
	return recorder->flight || recorder->streaming ? 0 : -1;
}

static int set_up(struct recorder *recorder, struct error *error)
{
	const struct settings *settings = recorder->mode.settings;
	bool armed = settings_action(settings) == ACTION_START;

	if (scheduling_set_cpus(settings->recorder_cpus, settings->poll_interval_us != 0, error) <
		    0 ||
	    set_up_kernel(recorder, error) < 0 || set_up_output(recorder, error) < 0)
		return -1;

	/* An empty trace must not replace the user's file. An adopted buffer has events already. */
	if (!settings->adopt && progress_end_is_asked(recorder->mode.progress))
		return error_set(error, STOPPED_BEFORE_START);
	return lifecycle_move(recorder->lifecycle, armed ? RECORDER_ARMED : RECORDER_RUNNING,
			      error);
}

/* If the output's directory is gone, the dump finds that out, and goes to the state directory. */
static int adopt_window(struct recorder *recorder, struct error *error)
{
	const struct source *source = &recorder->source;

	if (recorder->session_file.record.inexact)
		progress_lose_count(recorder->mode.progress);
	if (!source->rings.count)
		return error_set(error, "the window was in memory, and is gone, as after a reboot");

	series_open_directory(recorder->mode.series, IGNORE_ERROR);
	if (recorder_collect_metadata(recorder, source->buffers[0]->borrowed, NULL, error) < 0 ||
	    recorder_open_flight(recorder, error) < 0)
		return -1;
	return window_has_events(recorder->mode.window) ?
		       0 :
		       error_set(error, "the window held no events");
}

/* The stream's own file cannot be written, and the rings are about to be removed. */
static void rescue_rings(struct recorder *recorder)
{
	const struct source *source = &recorder->source;

	if (rings_hold_events(&source->rings) &&
	    recorder_collect_metadata(recorder, source->buffers[0]->borrowed, NULL, IGNORE_ERROR) ==
		    0 &&
	    recorder_open_flight(recorder, IGNORE_ERROR) == 0)
		flight_rescue(recorder->flight);
}

static int adopt_stream(struct recorder *recorder, struct part *part, struct error *error)
{
	bool continues = part_is_live(part) && recovery_can_continue(&recorder->mode, part);

	if (part_is_live(part))
		metadata_resume(recorder->mode.metadata, part);
	recorder->streaming = streaming_open(&recorder->mode, part, error);
	if (recorder->streaming && (!continues || streaming_start(recorder->streaming, error) == 0))
		return 0;

	progress_lose_count(recorder->mode.progress);
	return -1;
}

/* Returns whether there is anything to drain and finish. */
static bool adopt(struct recorder *recorder)
{
	const struct session_record *record = &recorder->session_file.record;
	struct error error;
	bool has_output = false;
	int result = 0;

	progress_end(recorder->mode.progress, END_RECOVERED, NULL);
	memcpy(recorder->trigger, recorder->carry.bookmark.trigger.fired,
	       sizeof(recorder->trigger));
	recorder->keep_session_file =
		!recovery_adopt_instances(&recorder->mode, recorder->setup.tracefs);
	if (record->other.path[0])
		recovery_finish_other(&recorder->mode);

	if (!record->started) {
		recovery_discard_current(&recorder->mode);
	} else if (record->flight) {
		result = adopt_window(recorder, &error);
		has_output = result == 0;
	} else {
		struct part *part = recovery_reopen_current(&recorder->mode);

		if (part)
			result = adopt_stream(recorder, part, &error);
		else
			rescue_rings(recorder);
		has_output = recorder->streaming != NULL;
	}

	if (result < 0)
		progress_fail(recorder->mode.progress, &error);
	if (has_output && recorder->source.buffer_count)
		metadata_add_events(recorder->mode.metadata,
				    &recorder->carry.bookmark.former_events);
	return has_output;
}

/* A marker can be written, and tracing turned off, only while tracing is on. */
bool recorder_waits_with_tracing_on(const struct settings *settings)
{
	return settings_has_trigger(settings, TRIGGER_MARKER) ||
	       settings_has_trigger(settings, TRIGGER_TRACEOFF);
}

static int erase_buffers(const struct source *source, struct error *error)
{
	for (size_t i = 0; i < source->buffer_count; i++)
		if (controls_erase(source->buffers[i], error) < 0)
			return -1;
	return 0;
}

static int start_tracing(struct recorder *recorder, struct error *error)
{
	if (recorder->streaming && streaming_start(recorder->streaming, error) < 0)
		return -1;
	return recorder->mode.settings->extract ?
		       0 :
		       source_set_tracing(&recorder->source, true, error);
}

static int leave_setup(struct recorder *recorder, bool armed, struct error *error)
{
	const struct mode_setup *mode = &recorder->mode;
	int result = 0;

	/* A stream that starts now has its pump do the fsyncs. */
	if ((armed || recorder->flight || mode->source->holdings->latency) &&
	    series_sync(mode->series, error) < 0)
		return -1;

	monitor_begin_change(mode->monitor, false);
	if (!armed)
		result = start_tracing(recorder, error);
	else if (recorder_waits_with_tracing_on(mode->settings))
		result = source_set_tracing(mode->source, true, error);
	if (result == 0 && recorder->triggers)
		result = triggers_arm(recorder->triggers, error);
	monitor_end_change(mode->monitor);

	recorder->carry.has_plan =
		recorder->setup.plan &&
		carryover_store_plan(recorder->carry.dir_fd, recorder->setup.plan) == 0;
	return result < 0 ? -1 : requests_open(recorder->requests, recorder->flight, false, error);
}

static int start_on_trigger(struct recorder *recorder, struct error *error)
{
	const struct mode_setup *mode = &recorder->mode;
	int result = 0;

	monitor_begin_change(mode->monitor, false);
	progress_begin_file(mode->progress, monotonic_ms() + 1);
	if (recorder_waits_with_tracing_on(mode->settings))
		result = erase_buffers(mode->source, error);
	if (result == 0)
		result = start_tracing(recorder, error);
	monitor_end_change(mode->monitor);
	return result;
}

void recorder_mark(struct recorder *recorder, const char *text)
{
	struct marker_file marker;

	marker_open(&marker, recorder->source.buffers[0]);
	if (marker_write(&marker, recorder->mode.name, text, IGNORE_ERROR) == 0)
		triggers_overlook_marker(recorder->triggers, text);
	io_close(&marker.fd);
}

/* The markers show a reader that the quiet time between them is no stall. */
static int set_paused(struct recorder *recorder, bool paused, struct error *error)
{
	const struct mode_setup *mode = &recorder->mode;
	int result;

	if (paused)
		recorder_mark(recorder, "flyrec: paused");

	monitor_begin_change(mode->monitor, !paused);
	result = source_set_tracing(mode->source, !paused, error);
	monitor_end_change(mode->monitor);

	if (!paused)
		recorder_mark(recorder, "flyrec: resumed");
	return result;
}

void recorder_close_requests(struct recorder *recorder)
{
	struct file_order rotation = { .reason = END_ROTATE };

	requests_close(recorder->requests);
	rotation.ticket = requests_take(recorder->requests).rotation_ticket;
	if (recorder->flight)
		flight_secure_dumps(recorder->flight);
	else if (rotation.ticket)
		streaming_rotate(recorder->streaming, &rotation);
}

static void stop_tracing(struct recorder *recorder, bool armed)
{
	const struct mode_setup *mode = &recorder->mode;
	struct error error;
	int result;

	monitor_check(mode->monitor, true);
	monitor_begin_change(mode->monitor, false);
	result = source_set_tracing(mode->source, false, &error);

	/* The start trigger never fired: discard the events buffered while waiting. */
	if (result == 0 && armed)
		result = erase_buffers(mode->source, &error);
	monitor_end_change(mode->monitor);
	if (result < 0) {
		progress_fail(mode->progress, &error);
		progress_lose_count(mode->progress);
	}

	recorder_close_requests(recorder);
}

/* No descriptor may keep the output's file system busy once the result is shown. */
static void release_output(struct recorder *recorder)
{
	if (recorder->streaming)
		streaming_close(recorder->streaming, NULL);
	series_free(recorder->mode.series);
	recorder->keep_everything = flight_has_unsaved(recorder->flight);
	flight_free(recorder->flight);
	account_commit(&recorder->account, 0, 0);
	window_free(recorder->mode.window);
}

static void set_phase(struct recorder *recorder, enum session_phase phase)
{
	recorder->carry.bookmark.phase = phase;
	carry_store(&recorder->mode, IGNORE_ERROR);
}

static int enter_recording(struct recorder *recorder, enum recorder_state from,
			   enum recorder_state to, struct error *error)
{
	int result;

	if (from == RECORDER_SETUP)
		result = leave_setup(recorder, to == RECORDER_ARMED, error);
	else if (from == RECORDER_RESUMING)
		result = succession_go_on(recorder, error);
	else if (from == RECORDER_ARMED)
		result = start_on_trigger(recorder, error);
	else
		result = set_paused(recorder, to == RECORDER_PAUSED, error);

	if (result == 0 && to == RECORDER_ARMED)
		set_phase(recorder, PHASE_ARMED);
	else if (result == 0)
		set_phase(recorder, to == RECORDER_PAUSED ? PHASE_PAUSED : PHASE_RUNNING);
	return result;
}

static int enter(void *context, enum recorder_state from, enum recorder_state to,
		 struct error *error)
{
	struct recorder *recorder = context;
	bool armed = recorder->carry.bookmark.phase == PHASE_ARMED;

	if (to == RECORDER_ARMED || to == RECORDER_RUNNING || to == RECORDER_PAUSED)
		return enter_recording(recorder, from, to, error);

	if (to == RECORDER_CLEANUP) {
		release_output(recorder);
	} else if (to == RECORDER_DRAINING && from != RECORDER_ADOPTING) {
		set_phase(recorder, PHASE_ENDING);
		stop_tracing(recorder, armed);
	}
	return 0;
}

static void supervise(struct recorder *recorder, bool resumed)
{
	const struct supervisor_setup setup = { &recorder->mode,
						recorder->lifecycle,
						recorder->requests,
						recorder->triggers,
						recorder->streaming,
						recorder->flight,
						resumed };
	struct error error;

	if (recorder->mode.settings->extract)
		progress_end(recorder->mode.progress, END_STOPPED, NULL);
	else if (resumed)
		progress_note_resumption(recorder->mode.progress);
	else if (scans_tasks_later(recorder))
		source_scan_tasks(&recorder->source);

	/* The supervisor wakes on a timer, which says nothing of whether the disk is stuck. */
	thread_set_counted(false);
	if (supervisor_run(&setup, recorder->trigger, &error) < 0)
		progress_fail(recorder->mode.progress, &error);
	thread_set_counted(true);
}

/* Dumps and rotated files that are under way are still completed. */
static void discard(struct recorder *recorder)
{
	if (recorder->streaming)
		streaming_close(recorder->streaming, NULL);
	series_stop_worker(recorder->mode.series);
	progress_set_file(recorder->mode.progress, "", 0);
	progress_set_counts(recorder->mode.progress, 0, NULL, NULL);
}

/* Removing an instance waits for RCU, so if nothing else is left, clients get the result first. */
static void finish(struct recorder *recorder)
{
	bool complete = true;
	struct status status;

	progress_get(recorder->mode.progress, &status);
	if (status.reason == END_DISCARDED)
		discard(recorder);
	else if (recorder->flight)
		complete = flight_finish(recorder->flight, recorder->trigger);
	else
		complete = streaming_close(recorder->streaming, recorder->trigger);
	recorder->streaming = NULL;

	if (complete)
		lifecycle_set_outcome(recorder->lifecycle, source_is_private(&recorder->source) ?
								   OUTCOME_SETTLED :
								   OUTCOME_COMPLETE);
}

static void close_watchers(struct recorder *recorder)
{
	monitor_close(recorder->mode.monitor);
	triggers_close(recorder->triggers);
	metadata_free(recorder->mode.metadata);
	recorder->mode.metadata = NULL;
}

/* The rings go last, since they hold what a crash during finishing would need. */
static void clean_up(struct recorder *recorder)
{
	struct progress *progress = recorder->mode.progress;
	struct error error;

	close_watchers(recorder);
	if (recorder->keep_everything) {
		progress_warn(progress,
			      "the window is kept in memory for the next start of flyrecd");
		source_leave(&recorder->source);
	} else if (source_remove(&recorder->source, &error) < 0) {
		progress_warn(progress, "%s; the next start of flyrecd tries again", error.message);
		recorder->keep_session_file = true;
	}

	carry_close(&recorder->carry, recorder->session_file.record.trace_id,
		    !recorder->keep_everything);
	session_file_close(&recorder->session_file,
			   !recorder->keep_session_file && !recorder->keep_everything);
}

/* Returns whether the session has been left to another recorder. */
static bool leave_to_successor(struct recorder *recorder)
{
	if (!progress_wants_successor(recorder->mode.progress) &&
	    !error_is_set(&recorder->not_resumed))
		return false;

	lifecycle_move(recorder->lifecycle, RECORDER_DETACHING, IGNORE_ERROR);
	if (!succession_detach(recorder))
		return false;

	streaming_leave(recorder->streaming);
	recorder->streaming = NULL;
	release_output(recorder);
	close_watchers(recorder);
	source_leave(&recorder->source);
	carry_close(&recorder->carry, 0, false);
	lifecycle_move(recorder->lifecycle, RECORDER_DONE, IGNORE_ERROR);
	return true;
}

static void *run(void *argument)
{
	struct recorder *recorder = argument;
	struct lifecycle *lifecycle = recorder->lifecycle;
	struct error error;
	bool has_output = false;

	thread_join_group(&recorder->threads);
	if (lifecycle_state(lifecycle) != RECORDER_SETUP)
		carry_open(&recorder->carry, recorder->session_file.record.trace_id, false);

	if (lifecycle_state(lifecycle) == RECORDER_ADOPTING) {
		has_output = adopt(recorder);
	} else if (lifecycle_state(lifecycle) == RECORDER_RESUMING) {
		has_output = succession_resume(recorder, &error) == 0;
		if (has_output)
			supervise(recorder, true);
		else
			recorder->not_resumed = error;
	} else if (set_up(recorder, &error) == 0) {
		supervise(recorder, false);
		has_output = true;
	} else {
		progress_fail(recorder->mode.progress, &error);
		progress_set_file(recorder->mode.progress, "", 0);
	}

	if (leave_to_successor(recorder))
		return NULL;

	/* Only the moves into ARMED, RUNNING and PAUSED can fail. */
	if (has_output) {
		lifecycle_move(lifecycle, RECORDER_DRAINING, &error);
		if (recorder->streaming)
			streaming_drain(recorder->streaming);
		lifecycle_move(lifecycle, RECORDER_FINISHING, &error);
		finish(recorder);
	}

	lifecycle_move(lifecycle, RECORDER_CLEANUP, &error);
	clean_up(recorder);
	lifecycle_move(lifecycle, RECORDER_DONE, &error);
	return NULL;
}

static void free_recorder(struct recorder *recorder)
{
	requests_free(recorder->requests);
	lifecycle_free(recorder->lifecycle);
	metadata_free(recorder->mode.metadata);
	names_free(recorder->source.names);
	free(recorder);
}

static int store_holdings(void *session_file, struct error *error)
{
	return session_file_update(session_file, false, error);
}

static int assemble(struct recorder *recorder, enum recorder_state first, struct error *error)
{
	const struct recorder_setup *setup = &recorder->setup;
	struct session_file *file = &recorder->session_file;
	const struct session_record *record = &file->record;
	const struct series_setup series = { file,	   setup->state_dir,	 setup->settings,
					     setup->owner, setup->output_dir_fd, setup->progress };

	recorder->own_budget = BUDGET_UNLIMITED;
	recorder->account.budget = setup->budget ? setup->budget : &recorder->own_budget;
	recorder->mode = (struct mode_setup){ setup->name,
					      setup->settings,
					      setup->owner,
					      setup->progress,
					      file,
					      &recorder->source,
					      .account = &recorder->account,
					      .carry = &recorder->carry };
	recorder->carry.dir_fd = -1;
	file->record.holdings.undo.store = store_holdings;
	file->record.holdings.undo.context = file;
	thread_group_init(&recorder->threads);

	source_init(&recorder->source, &file->record.holdings, names_new(), file->record.flight,
		    setup->progress);
	if (!recorder->source.names)
		return error_no_memory(error);

	recorder->lifecycle = lifecycle_new(first, file, setup->progress, enter, recorder, error);
	recorder->requests = requests_new(&recorder->mode, recorder->lifecycle, error);
	recorder->mode.series = series_new(&series, error);
	if (!recorder->lifecycle || !recorder->requests || !recorder->mode.series)
		return -1;
	recorder->mode.metadata =
		metadata_new(&(struct metadata_setup){ &recorder->source, recorder->source.names,
						       record->symbols, record->trace_id,
						       record->time_offset, record->date },
			     error);
	return recorder->mode.metadata ? 0 : -1;
}

static struct recorder *launch(const struct recorder_setup *setup, enum recorder_state first,
			       struct session_file *session_file, struct error *error)
{
	struct recorder *recorder = alloc_zeroed(sizeof(*recorder), error);

	if (!recorder)
		return NULL;

	recorder->setup = *setup;
	recorder->session_file = *session_file;
	if (assemble(recorder, first, error) == 0 &&
	    thread_start(&recorder->thread, "flyrec-session", run, recorder, error) == 0) {
		session_file_init(session_file);
		return recorder;
	}

	series_free(recorder->mode.series);
	free_recorder(recorder);
	return NULL;
}

struct recorder *recorder_recover(const struct recorder_setup *setup,
				  struct session_file *session_file, struct error *error)
{
	return launch(setup, RECORDER_ADOPTING, session_file, error);
}

struct recorder *recorder_resume(const struct recorder_setup *setup,
				 struct session_file *session_file, struct error *error)
{
	return launch(setup, RECORDER_RESUMING, session_file, error);
}

struct recorder *recorder_start(const struct recorder_setup *setup, struct error *error)
{
	struct recorder *recorder = NULL;
	struct session_file unwritten;

	session_file_init(&unwritten);
	if (session_record_fill(&unwritten.record, setup->name, setup->settings, setup->owner,
				error) == 0)
		recorder = launch(setup, RECORDER_SETUP, &unwritten, error);
	session_file_close(&unwritten, false);
	return recorder;
}

int recorder_succeed(struct recorder *recorder, struct session_file *session_file,
		     struct error *error)
{
	pthread_join(recorder->thread, NULL);
	*session_file = recorder->session_file;
	*error = recorder->not_resumed;
	free_recorder(recorder);
	return error_is_set(error) ? -1 : 0;
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;

	pthread_join(recorder->thread, NULL);
	session_file_close(&recorder->session_file, false);
	free_recorder(recorder);
}

uint64_t recorder_activity(struct recorder *recorder)
{
	return thread_group_activity(&recorder->threads);
}

struct requests *recorder_requests(struct recorder *recorder)
{
	return recorder->requests;
}
