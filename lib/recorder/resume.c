/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A recorder detaches from its session, and the next recorder resumes it. The instances stay, and
 * record in between. That is how a session gets to the next daemon, and how it gets other settings.
 */
#include <string.h>

#include "base/scheduling.h"
#include "base/text.h"
#include "recorder/recorder-private.h"
#include "recorder/resume-store.h"
#include "trigger/policy.h"

static int reopen_stream(struct recorder *recorder, struct part **part, struct error *error)
{
	*part = recovery_reopen(recorder, error);
	if (!*part || part_resume(*part, error) < 0)
		return -1;
	if (!recorder->capture.holdings->latency &&
	    recorder->capture.rings.count != part_header(*part)->stream_count)
		return error_set(error, "its file is for another number of CPUs");

	/* The file has the symbols, and reading the kernel's would leave the rings undrained. */
	metadata_take_from_file(recorder->metadata, *part);
	return metadata_resume(recorder->metadata, recorder_symbol_cache(recorder), error);
}

static int reopen_monitor(struct recorder *recorder, struct error *error)
{
	recorder->monitor =
		monitor_open(&recorder->capture, recorder->settings, recorder->window, error);
	if (!recorder->monitor)
		return -1;
	if (monitor_fingerprint(recorder->monitor) == recorder->resume.fingerprint)
		return 0;

	monitor_close(recorder->monitor);
	recorder->monitor = NULL;
	return error_set(error, "something changed its instance while no daemon watched it");
}

static int reopen_window(struct recorder *recorder, struct error *error)
{
	if (recorder_collect_metadata(recorder, error) < 0 ||
	    recorder_open_flight(recorder, error) < 0)
		return -1;
	return reopen_monitor(recorder, error);
}

/* The receiver's file has ended, so the next one needs all of the metadata. */
static int reopen_sending(struct recorder *recorder, struct error *error)
{
	if (recorder_collect_metadata(recorder, error) < 0 || reopen_monitor(recorder, error) < 0)
		return -1;

	metadata_add_events(recorder->metadata, &recorder->resume.former_events);
	capture_scan_tasks_again(&recorder->capture);
	return streaming_open(recorder, NULL, error);
}

static int reopen_output(struct recorder *recorder, struct error *error)
{
	struct part *part = NULL;

	if (recorder->session_file.record.other.path[0])
		recovery_finish_other(recorder);
	output_set_gap_told(recorder->output, recorder->resume.gap_is_told);
	if (output_resume(recorder->output, error) < 0 || recorder_open_sender(recorder, error) < 0)
		return -1;
	if (recorder->capture.flight)
		return reopen_window(recorder, error);
	if (recorder->sender)
		return reopen_sending(recorder, error);

	if (reopen_stream(recorder, &part, error) < 0 || reopen_monitor(recorder, error) < 0) {
		part_free(part);
		return -1;
	}
	return streaming_open(recorder, part, error);
}

/* An earlier gap that no file mentions yet stays in the status: nothing was recorded in it. */
static void tell_gap(struct recorder *recorder, bool died, uint64_t since_ms)
{
	bool has_pressure = settings_has_trigger(recorder->settings, TRIGGER_PRESSURE) ||
			    settings_has_trigger(recorder->settings, TRIGGER_CGROUP_PRESSURE);
	struct gap gap = { .since_ms = since_ms, .until_ms = realtime_ms(), .exact = true };
	struct notice notice = { .kind = NOTICE_GAP };
	struct status status;

	if (!died && (!has_pressure || recorder->setup.before))
		return;

	text_format(gap.cause, sizeof(gap.cause), "flyrecd %s; only the kernel's rings recorded%s",
		    died ? "died" : "was restarted",
		    has_pressure ? ", and pressure triggers could not fire" : "");
	gap_describe(&gap, notice.text);
	progress_post(recorder->progress, &notice);

	status = progress_get(recorder->progress);
	if (status.gap.cause[0] && !output_has_told_gap(recorder->output)) {
		progress_warn(recorder->progress, "%s", notice.text);
	} else {
		PROGRESS_SET(recorder->progress, gap, gap);
		output_set_gap_told(recorder->output, false);
	}
}

/*
 * A dead daemon's resume state may lack the last finished file, or have one that is about to be
 * finished again. The session file counts a file in the same write that forgets it.
 */
static void take_over_status(struct recorder *recorder, bool died)
{
	struct session_record *record = &recorder->session_file.record;
	struct status *stored = &recorder->resume.status, *status;

	if (died && record->has_totals && !record->sends)
		session_record_restore_totals(record, stored);

	status = progress_lock(recorder->progress);
	status->resumed_from = stored->started_at;
	status->triggers_fired = stored->triggers_fired;
	status->triggers_suppressed = stored->triggers_suppressed;
	status->files = stored->files;
	status->failed_files = stored->failed_files;
	status->unhooked_files = stored->unhooked_files;
	status->saved = stored->saved;
	status->lost_exact = stored->lost_exact;
	status->inexact_at = stored->inexact_at;
	status->died_in_queue = stored->died_in_queue;
	status->gap = stored->gap;
	status->warning_count = status->inherited_warnings = stored->warning_count;
	memcpy(status->warnings, stored->warnings, sizeof(status->warnings));
	progress_unlock(recorder->progress);
	session_record_save_totals(record, recorder->progress);
}

int resume_take_over(struct recorder *recorder, struct error *error)
{
	static const enum recorder_state states[] = { [PHASE_ARMED] = RECORDER_ARMED,
						      [PHASE_RUNNING] = RECORDER_RUNNING,
						      [PHASE_PAUSED] = RECORDER_PAUSED };
	const struct settings *settings = recorder->settings;
	struct resume_state *state = &recorder->resume;
	bool died = !state->handed_over;

	if (!state->written_ms || state->phase == PHASE_ENDING)
		return error_set(error, "its bookmark in /dev/shm is gone");

	take_over_status(recorder, died);
	if (scheduling_set_cpus(settings->recorder_cpus, settings->poll_interval_us != 0, error) <
		    0 ||
	    capture_resume(&recorder->capture, recorder->setup.tracefs, error) < 0)
		return -1;

	setup_recall(&recorder->capture, settings, recorder->setup.before);
	recorder->capture.tracing_on =
		state->phase == PHASE_RUNNING ||
		(state->phase == PHASE_ARMED && recorder_waits_with_tracing_on(settings));
	if (reopen_output(recorder, error) < 0)
		return -1;

	if (recorder->streaming)
		triggers_find_missed(&recorder->capture, settings, &state->markers);

	/* Once a page has moved, the positions in the resume state are no longer true. */
	state->handed_over = false;
	resume_store_update(recorder, IGNORE_ERROR);
	if (recorder->streaming && state->phase != PHASE_ARMED &&
	    streaming_start(recorder->streaming, error) < 0)
		return -1;

	tell_gap(recorder, died, state->written_ms);
	return lifecycle_move(recorder->lifecycle, states[state->phase], error);
}

static int set_up_again(struct recorder *recorder, struct setup *setup, struct error *error)
{
	const struct settings *settings = setup->settings;

	if ((setup_changes(setup) || settings->trigger_count) &&
	    setup_load_catalog(setup, recorder->session_file.record.trace_id, error) < 0)
		return -1;
	if (setup_resume(setup, error) < 0 ||
	    (setup_changes(setup) && triggers_remove_former(setup, error) < 0))
		return -1;
	if (!settings->trigger_count)
		return 0;

	recorder->triggers = triggers_open(setup, recorder->setup.app_inbox, error);
	if (!recorder->triggers)
		return -1;
	triggers_restore(recorder->triggers, &recorder->resume.markers,
			 &recorder->resume.processes);
	return triggers_arm(recorder->triggers, error);
}

/* It runs in the output's worker, since a change is stored in the session file. */
static int reconfigure(void *context, struct error *error)
{
	struct recorder *recorder = context;
	CLEANUP(setup_clear) struct setup setup = {
		.name = recorder->setup.name,
		.capture = &recorder->capture,
		.settings = recorder->settings,
		.privileged = !credentials_are_restricted(recorder->setup.owner),
		.before = recorder->setup.before ? recorder->setup.before : recorder->settings,
		.disabled = &recorder->resume.former_events,
	};
	struct error later;
	int result;

	/* This check sees what the rings' counters say of the time between the recorders. */
	monitor_check(recorder->monitor, false);
	monitor_begin_change(recorder->monitor, false);
	result = set_up_again(recorder, &setup, error);
	if (monitor_start_over(recorder->monitor, &later) < 0 && result == 0) {
		*error = later;
		result = -1;
	}
	monitor_end_change(recorder->monitor);
	return result;
}

int resume_recording(struct recorder *recorder, struct error *error)
{
	const struct resume_state *state = &recorder->resume;

	if (output_run(recorder->output, reconfigure, recorder, error) < 0 ||
	    mapping_watch_start(recorder->capture.mappings, true,
				recorder->settings->poll_interval_us, error) < 0)
		return -1;

	/* With the former spec, the next daemon would not know of a change. */
	recorder->store.spec = recorder->setup.spec;
	if (resume_store_update(recorder, error) < 0 && recorder->setup.change)
		return -1;

	if (recorder->setup.change) {
		trigger_timing_change(&recorder->resume.trigger, recorder->setup.before,
				      recorder->settings);
		recorder_mark(recorder, recorder->setup.change);
	}
	capture_scan_tasks_again(&recorder->capture);
	metadata_refresh(recorder->metadata, REFRESH_EVENTS);
	metadata_add_events(recorder->metadata, &state->former_events);
	return requests_open(recorder->requests, state->phase == PHASE_PAUSED, error);
}

/* Nobody drains from the suspension on, so all that is slow comes before it. */
static int suspend(struct recorder *recorder, struct error *error)
{
	struct resume_state *state = &recorder->resume;
	uint32_t count = recorder->capture.rings.count;

	free(state->rings);
	state->ring_count = 0;
	state->rings = alloc_zeroed((count + 1) * sizeof(*state->rings), error);
	if (!state->rings)
		return -1;

	mapping_watch_stop(recorder->capture.mappings);
	monitor_check(recorder->monitor, true);
	if (recorder->flight) {
		flight_suspend(recorder->flight, state->rings);
		state->ring_count = count;
		state->handed_over = true;

		/* If the disk keeps a dump waiting, the next daemon writes it. */
		return resume_store_update(recorder, error);
	}

	if (recorder->sender)
		metadata_refresh(recorder->metadata, REFRESH_TO_COMPLETE);
	else
		output_prepare_handover(recorder->output);
	monitor_stop_watching(recorder->monitor);
	capture_complete_names(&recorder->capture);
	state->ring_count = streaming_is_started(recorder->streaming) ? count : 0;
	state->handed_over = true;
	return streaming_suspend(recorder->streaming, state->rings, &state->file_began, error);
}

bool recorder_detach(struct recorder *recorder)
{
	struct error cause, error;
	struct status status = progress_get(recorder->progress);
	int result = 0;

	if (status.reason == END_HANDOVER && recorder->settings->stream)
		result = error_set(&cause, "its stream goes through this daemon");
	else if (status.reason == END_HANDOVER && !status.directory_is_passed &&
		 !error_is_set(&recorder->not_resumed))
		result = output_check_path(recorder->output, &cause);

	/* A session that must end after all still needs its drain. */
	if (result == 0 && !error_is_set(&recorder->not_resumed))
		result = resume_store_update(recorder, &cause);

	recorder_close_requests(recorder);
	if (result == 0 && (recorder->flight || recorder->streaming))
		result = suspend(recorder, &cause);
	if (result == 0) {
		output_stop_worker(recorder->output);
		result = resume_store_update(recorder, &cause);
	}

	if (error_is_set(&recorder->not_resumed))
		return true;
	if (result < 0) {
		error_set(&error, "the session had to end, since it cannot be %s: %s",
			  status.reason == END_HANDOVER ? "handed over" : "changed", cause.message);
		progress_end(recorder->progress, END_SHUTDOWN, &error);
	}
	return progress_detach_is_asked(recorder->progress);
}
