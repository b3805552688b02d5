/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "recorder/recorder.h"

#include "base/io.h"
#include "capture/scope.h"
#include "kernel/controls.h"
#include "recorder/resume-store.h"
#include "recorder/recorder-private.h"

/* A tracer or a probe brings symbols of its own, such as ftrace's trampolines. */
struct kallsyms_cache *recorder_symbol_cache(struct recorder *recorder)
{
	return capture_is_private(&recorder->capture) ? recorder->setup.kallsyms : NULL;
}

/* A command should not wait for them, unless the plan of a file needs their size. */
static bool symbols_can_wait(const struct settings *settings, enum recorder_state first)
{
	return first == RECORDER_SETUP && settings->command_pid && !settings->rotate_size &&
	       !settings->max_size;
}

/* An adopted buffer may hold events that are no longer enabled, so it needs all formats. */
int recorder_collect_metadata(struct recorder *recorder, struct error *error)
{
	const struct settings *settings = recorder->settings;
	struct metadata *metadata = recorder->metadata;
	bool recovers = lifecycle_state(recorder->lifecycle) == RECORDER_ADOPTING;
	bool all_formats = recovers ? recorder->capture.buffers[0]->borrowed :
				      settings->all_formats || settings->adopt;

	if (metadata_collect(metadata, recorder->capture.buffer_count, all_formats,
			     recovers ? NULL : recorder_symbol_cache(recorder), error) < 0)
		return -1;
	return progress_set_cpu_count(recorder->progress, metadata_description(metadata)->cpu_count,
				      error);
}

/* Does nothing for a session that stores its files. */
int recorder_open_sender(struct recorder *recorder, struct error *error)
{
	if (!settings_sends(recorder->settings))
		return 0;

	metadata_confirm_symbols(recorder->metadata);
	recorder->sender = sender_new(recorder->settings, recorder->setup.output_dir_fd,
				      recorder->metadata, recorder->progress, error);
	if (!recorder->sender)
		return -1;
	progress_set_file(recorder->progress, sender_name(recorder->sender), 0);
	return 0;
}

/* A recovery has no settings, and knows a history by its session file. */
static int keep_history(struct recorder *recorder, struct error *error)
{
	uint64_t size = recorder->session_file.record.history_size;
	uint64_t time_ms = recorder->settings->history_ms;

	PROGRESS_SET(recorder->progress, history_ms, time_ms);
	PROGRESS_SET(recorder->progress, history_size, size);
	return size ? window_keep_history(recorder->window, time_ms, size, error) : 0;
}

int recorder_open_flight(struct recorder *recorder, struct error *error)
{
	struct page_layout layout = metadata_layout(recorder->metadata);

	recorder->window = window_new(&recorder->capture.rings, &layout, &recorder->account,
				      recorder->store.dir_fd, error);
	if (recorder->window && keep_history(recorder, error) == 0)
		recorder->flight = flight_new(recorder, error);
	return recorder->flight ? 0 : -1;
}

/* A marker can be written, and tracing turned off, only while tracing is on. */
bool recorder_waits_with_tracing_on(const struct settings *settings)
{
	return settings_has_trigger(settings, TRIGGER_MARKER) ||
	       settings_has_trigger(settings, TRIGGER_TRACEOFF);
}

static int erase_buffers(const struct capture *capture, struct error *error)
{
	for (size_t i = 0; i < capture->buffer_count; i++)
		if (controls_erase(capture->buffers[i], error) < 0)
			return -1;
	return 0;
}

static int start_tracing(struct recorder *recorder, struct error *error)
{
	if (recorder->streaming && streaming_start(recorder->streaming, error) < 0)
		return -1;
	return recorder->settings->extract ? 0 :
					     capture_set_tracing(&recorder->capture, true, error);
}

static int leave_setup(struct recorder *recorder, enum recorder_state to, struct error *error)
{
	bool armed = to == RECORDER_ARMED, paused = to == RECORDER_PAUSED;
	int result = 0;

	/* If the pump starts now, it does the fsyncs. */
	if ((armed || recorder->flight || recorder->capture.holdings->latency) &&
	    output_sync(recorder->output, error) < 0)
		return -1;

	monitor_begin_change(recorder->monitor, false);
	if (paused)
		result = recorder->streaming ? streaming_start(recorder->streaming, error) : 0;
	else if (!armed)
		result = start_tracing(recorder, error);
	else if (recorder_waits_with_tracing_on(recorder->settings))
		result = capture_set_tracing(&recorder->capture, true, error);
	if (result == 0 && recorder->triggers)
		result = triggers_arm(recorder->triggers, error);
	monitor_end_change(recorder->monitor);

	recorder->store.spec = recorder->setup.spec;
	return result < 0 ? -1 : requests_open(recorder->requests, paused, error);
}

static int start_on_trigger(struct recorder *recorder, struct error *error)
{
	int result = 0;

	monitor_begin_change(recorder->monitor, false);
	progress_begin_file(recorder->progress, monotonic_ms() + 1);
	if (recorder_waits_with_tracing_on(recorder->settings))
		result = erase_buffers(&recorder->capture, error);
	if (result == 0)
		result = start_tracing(recorder, error);
	monitor_end_change(recorder->monitor);
	return result;
}

void recorder_mark(struct recorder *recorder, const char *text)
{
	struct marker_file marker;

	marker_open(&marker, recorder->capture.buffers[0]);
	if (marker_write(&marker, recorder->setup.name, text, IGNORE_ERROR) == 0)
		triggers_overlook_marker(recorder->triggers, text);
	io_close(&marker.fd);
}

/* The markers show a reader that the quiet time between them is no stall. */
static int set_paused(struct recorder *recorder, bool paused, struct error *error)
{
	int result;

	if (paused) {
		recorder_mark(recorder, "flyrec: paused");
		coverage_log_open_hole(recorder->capture.coverage, HOLE_PAUSED,
				       capture_now(&recorder->capture));
	}

	monitor_begin_change(recorder->monitor, !paused);
	result = capture_set_tracing(&recorder->capture, !paused, error);
	monitor_end_change(recorder->monitor);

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
	struct error error;
	int result;

	monitor_check(recorder->monitor, true);
	monitor_begin_change(recorder->monitor, false);
	coverage_log_end(recorder->capture.coverage, capture_now(&recorder->capture));
	result = capture_set_tracing(&recorder->capture, false, &error);

	/* The start trigger never fired: discard the events buffered while waiting. */
	if (result == 0 && armed)
		result = erase_buffers(&recorder->capture, &error);
	monitor_end_change(recorder->monitor);
	if (result < 0) {
		progress_fail(recorder->progress, &error);
		progress_lose_count(recorder->progress);
	}

	mapping_watch_stop(recorder->capture.mappings);
	recorder_close_requests(recorder);
}

/* No descriptor may keep the output's file system busy once the result is shown. */
static void release_output(struct recorder *recorder)
{
	if (recorder->streaming)
		streaming_close(recorder->streaming, NULL);
	output_free(recorder->output);
	sender_free(recorder->sender);
	recorder->keep_everything = flight_has_unsaved(recorder->flight);
	flight_free(recorder->flight);
	account_commit(&recorder->account, 0, 0);
	window_free(recorder->window);
}

static void set_phase(struct recorder *recorder, enum session_phase phase)
{
	recorder->resume.phase = phase;
	resume_store_update(recorder, IGNORE_ERROR);
}

/* A change that has failed may have got half way, so the scope is read then too. */
static void update_coverage(struct recorder *recorder, enum recorder_state from,
			    enum recorder_state to, uint64_t began)
{
	struct coverage_log *coverage = recorder->capture.coverage;
	uint64_t now = capture_now_at_most(&recorder->capture);
	struct status status;

	if (to == RECORDER_ARMED || recorder->settings->extract || from == RECORDER_RUNNING ||
	    from == RECORDER_PAUSED)
		return;

	scope_update(&recorder->capture, recorder->settings, began, now);
	status = progress_get(recorder->progress);
	if (from != RECORDER_RESUMING && status.gap.cause[0] && now)
		coverage_log_add_hole(coverage, (struct hole){ BEFORE_THE_FILE, now, EVERY_STREAM,
							       HOLE_STOPPED, UNCOUNTED });
	/* The last recorder may have died between a pause's start or end and storing that. */
	if (to == RECORDER_PAUSED)
		coverage_log_open_hole(coverage, HOLE_PAUSED, BEFORE_THE_FILE);
}

static int enter_recording(struct recorder *recorder, enum recorder_state from,
			   enum recorder_state to, struct error *error)
{
	uint64_t began = capture_now(&recorder->capture);
	int result;

	if (from == RECORDER_SETUP)
		result = leave_setup(recorder, to, error);
	else if (from == RECORDER_RESUMING)
		result = resume_recording(recorder, error);
	else if (from == RECORDER_ARMED)
		result = start_on_trigger(recorder, error);
	else
		result = set_paused(recorder, to == RECORDER_PAUSED, error);

	update_coverage(recorder, from, to, began);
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
	bool armed = recorder->resume.phase == PHASE_ARMED;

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
	struct error error;

	if (recorder->settings->extract) {
		progress_end(recorder->progress, END_STOPPED, NULL);
	} else if (resumed) {
		progress_lock(recorder->progress)->resumptions++;
		progress_unlock_and_notify(recorder->progress);
	} else if (recorder_scans_tasks_later(recorder)) {
		capture_scan_tasks(&recorder->capture);
	}
	if (!resumed)
		metadata_refresh(recorder->metadata, REFRESH_EVENTS);

	/* The supervisor wakes on a timer, which says nothing of whether the disk is stuck. */
	thread_set_counted(false);
	if (supervisor_run(recorder, resumed, &error) < 0)
		progress_fail(recorder->progress, &error);
	thread_set_counted(true);
}

/* Dumps and rotated files that are under way are still completed. */
static void discard(struct recorder *recorder)
{
	if (recorder->streaming)
		streaming_close(recorder->streaming, NULL);
	output_stop_worker(recorder->output);
	progress_set_file(recorder->progress, "", 0);
	progress_set_counts(recorder->progress, 0, NULL, NULL);
}

/* Removing an instance waits for RCU, so if nothing else is left, clients get the result first. */
static void finish(struct recorder *recorder)
{
	bool complete = true;

	if (progress_get(recorder->progress).reason == END_DISCARDED)
		discard(recorder);
	else if (recorder->flight)
		complete = flight_finish(recorder->flight, &recorder->trigger);
	else
		complete = streaming_close(recorder->streaming, &recorder->trigger);
	recorder->streaming = NULL;

	if (complete)
		lifecycle_set_outcome(recorder->lifecycle, capture_is_private(&recorder->capture) ?
								   OUTCOME_SETTLED :
								   OUTCOME_COMPLETE);
}

static void close_watchers(struct recorder *recorder)
{
	monitor_close(recorder->monitor);
	triggers_close(recorder->triggers);
	metadata_free(recorder->metadata);
	recorder->metadata = NULL;
}

static void leave_to_next_daemon(struct recorder *recorder, const struct error *error)
{
	progress_warn(recorder->progress, "%s; the next start of flyrecd tries again",
		      error->message);
	recorder->keep_session_file = true;
}

/* The rings go last, since they hold what a crash during finishing would need. */
static void clean_up(struct recorder *recorder)
{
	uint64_t trace_id = recorder->session_file.record.trace_id;
	struct error error;

	close_watchers(recorder);
	if (recorder->keep_everything) {
		progress_warn(recorder->progress,
			      "the window is kept in memory for the next start of flyrecd");
		capture_leave(&recorder->capture);
	} else {
		if (capture_remove(&recorder->capture, &error) < 0)
			leave_to_next_daemon(recorder, &error);
		if (resume_dir_remove(recorder->store.dir_fd, trace_id, &error) < 0)
			leave_to_next_daemon(recorder, &error);
	}

	resume_store_close(recorder);
	session_file_close(&recorder->session_file,
			   !recorder->keep_session_file && !recorder->keep_everything);
}

/* Returns whether the session has been left to another recorder. */
static bool detach_if_asked(struct recorder *recorder)
{
	if (!progress_detach_is_asked(recorder->progress) && !error_is_set(&recorder->not_resumed))
		return false;

	lifecycle_move(recorder->lifecycle, RECORDER_DETACHING, IGNORE_ERROR);
	if (!recorder_detach(recorder))
		return false;

	streaming_leave(recorder->streaming);
	recorder->streaming = NULL;
	release_output(recorder);
	close_watchers(recorder);
	capture_leave(&recorder->capture);
	resume_store_close(recorder);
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
		resume_store_open(recorder, false);

	if (lifecycle_state(lifecycle) == RECORDER_ADOPTING) {
		has_output = recorder_adopt(recorder);
	} else if (lifecycle_state(lifecycle) == RECORDER_RESUMING) {
		has_output = resume_take_over(recorder, &error) == 0;
		if (has_output)
			supervise(recorder, true);
		else
			recorder->not_resumed = error;
	} else if (recorder_set_up(recorder, &error) == 0) {
		supervise(recorder, false);
		has_output = true;
	} else {
		progress_fail(recorder->progress, &error);
		progress_set_file(recorder->progress, "", 0);
	}

	if (detach_if_asked(recorder))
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
	metadata_free(recorder->metadata);
	names_free(recorder->capture.names);
	coverage_log_free(recorder->capture.coverage);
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
	int dir_fd = record->sends ? -1 : setup->output_dir_fd;
	const struct series series = series_make(record->name, setup->state_dir, setup->settings,
						 setup->owner, setup->progress);

	recorder->own_budget = BUDGET_UNLIMITED;
	recorder->account.budget = setup->budget ? setup->budget : &recorder->own_budget;
	recorder->settings = setup->settings;
	recorder->progress = setup->progress;
	recorder->store.dir_fd = -1;
	file->record.holdings.undo.store = store_holdings;
	file->record.holdings.undo.context = file;
	thread_group_init(&recorder->threads);

	capture_init(&recorder->capture, &file->record.holdings, names_new(), file->record.flight,
		     setup->progress);
	recorder->capture.coverage = coverage_log_new();
	if (!recorder->capture.names || !recorder->capture.coverage)
		return error_no_memory(error);

	recorder->lifecycle = lifecycle_new(first, file, setup->progress, enter, recorder, error);
	recorder->requests = requests_new(recorder, error);
	recorder->output = output_new(&series, file, dir_fd, error);
	if (!recorder->lifecycle || !recorder->requests || !recorder->output)
		return -1;
	recorder->metadata = metadata_new(
		&(struct metadata_setup){
			&recorder->capture, recorder->capture.names, record->symbols,
			record->trace_id, record->time_offset, record->date, record->storage,
			setup->settings->symbols_chosen,
			!record->flight && symbols_can_wait(setup->settings, first),
			recorder->capture.coverage },
		error);
	return recorder->metadata ? 0 : -1;
}

struct recorder *recorder_launch(const struct recorder_setup *setup, enum recorder_state first,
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

	output_free(recorder->output);
	free_recorder(recorder);
	return NULL;
}

struct recorder *recorder_start(const struct recorder_setup *setup, struct error *error)
{
	struct recorder *recorder = NULL;
	struct session_file unwritten;

	session_file_init(&unwritten);
	if (session_record_fill(&unwritten.record, setup->name, setup->settings, setup->owner,
				error) == 0)
		recorder = recorder_launch(setup, RECORDER_SETUP, &unwritten, error);
	session_file_close(&unwritten, false);
	return recorder;
}

int recorder_free_detached(struct recorder *recorder, struct session_file *session_file,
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
