/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * One session under one recorder after another. Instances outlive a recorder, so the kernel records
 * on in between. That is how a session gets to the next daemon, and how it gets other settings.
 */
#include <string.h>

#include "base/scheduling.h"
#include "base/text.h"
#include "recorder/carry.h"
#include "recorder/recorder-private.h"
#include "trigger/policy.h"

static int reopen_stream(struct recorder *recorder, struct part **part, struct error *error)
{
	const struct mode_setup *mode = &recorder->mode;

	*part = recovery_reopen(mode, error);
	if (!*part || part_go_on(*part, error) < 0)
		return -1;
	if (!mode->source->holdings->latency &&
	    mode->source->rings.count != part_header(*part)->stream_count)
		return error_set(error, "its file is for another number of CPUs");

	/* The file has the symbols, and reading the kernel's would leave the rings undrained. */
	metadata_resume(mode->metadata, *part);
	return metadata_go_on(mode->metadata, recorder_symbol_cache(recorder), error);
}

static int reopen_monitor(struct recorder *recorder, struct error *error)
{
	struct mode_setup *mode = &recorder->mode;

	mode->monitor = monitor_open(mode->source, mode->settings, mode->window, error);
	if (!mode->monitor)
		return -1;
	if (monitor_fingerprint(mode->monitor) == recorder->carry.bookmark.fingerprint)
		return 0;

	monitor_close(mode->monitor);
	mode->monitor = NULL;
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

	metadata_add_events(recorder->mode.metadata, &recorder->carry.bookmark.former_events);
	source_scan_tasks_again(recorder->mode.source);
	recorder->streaming = streaming_go_on(&recorder->mode, NULL, error);
	return recorder->streaming ? 0 : -1;
}

static int reopen_output(struct recorder *recorder, struct error *error)
{
	const struct mode_setup *mode = &recorder->mode;
	struct part *part = NULL;

	if (mode->session_file->record.other.path[0])
		recovery_finish_other(mode);
	output_set_gap_told(mode->output, recorder->carry.bookmark.gap_is_told);
	if (output_resume(mode->output, error) < 0 || recorder_open_sender(recorder, error) < 0)
		return -1;
	if (mode->source->flight)
		return reopen_window(recorder, error);
	if (mode->sender)
		return reopen_sending(recorder, error);

	if (reopen_stream(recorder, &part, error) < 0 || reopen_monitor(recorder, error) < 0) {
		part_free(part);
		return -1;
	}
	recorder->streaming = streaming_go_on(mode, part, error);
	return recorder->streaming ? 0 : -1;
}

/* An earlier gap that no file mentions yet stays in the status: nothing was recorded in it. */
static void tell_gap(const struct recorder *recorder, bool died, uint64_t since_ms)
{
	const struct mode_setup *mode = &recorder->mode;
	bool has_pressure = settings_has_trigger(mode->settings, TRIGGER_PRESSURE) ||
			    settings_has_trigger(mode->settings, TRIGGER_CGROUP_PRESSURE);
	struct gap gap = { .since_ms = since_ms, .until_ms = realtime_ms(), .exact = true };
	struct notice notice = { .kind = NOTICE_GAP };
	struct status status;

	if (!died && (!has_pressure || recorder->setup.before))
		return;

	text_format(gap.cause, sizeof(gap.cause), "flyrecd %s; only the kernel's rings recorded%s",
		    died ? "died" : "was restarted",
		    has_pressure ? ", and pressure triggers could not fire" : "");
	gap_describe(&gap, notice.text);
	progress_post(mode->progress, &notice);

	progress_get(mode->progress, &status);
	if (status.gap.cause[0] && !output_has_told_gap(mode->output)) {
		progress_warn(mode->progress, "%s", notice.text);
	} else {
		PROGRESS_SET(mode->progress, gap, gap);
		output_set_gap_told(mode->output, false);
	}
}

/*
 * A dead daemon's bookmark may lack the last finished file, or have one that is about to be
 * finished again. The session file counts a file in the same write that forgets it.
 */
static void take_over_status(struct recorder *recorder, bool died)
{
	struct session_record *record = &recorder->session_file.record;
	struct status *stored = &recorder->carry.bookmark.status, *status;

	if (died && record->has_totals && !record->sends)
		session_record_restore_totals(record, stored);

	status = progress_lock(recorder->mode.progress);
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
	status->warning_count = stored->warning_count;
	memcpy(status->warnings, stored->warnings, sizeof(status->warnings));
	progress_unlock(recorder->mode.progress);
	session_record_save_totals(record, recorder->mode.progress);
}

int succession_resume(struct recorder *recorder, struct error *error)
{
	static const enum recorder_state states[] = { [PHASE_ARMED] = RECORDER_ARMED,
						      [PHASE_RUNNING] = RECORDER_RUNNING,
						      [PHASE_PAUSED] = RECORDER_PAUSED };
	const struct mode_setup *mode = &recorder->mode;
	const struct settings *settings = mode->settings;
	struct bookmark *bookmark = &recorder->carry.bookmark;
	bool died = !bookmark->handed_over;

	if (!bookmark->written_ms || bookmark->phase == PHASE_ENDING)
		return error_set(error, "its bookmark in /dev/shm is gone");

	take_over_status(recorder, died);
	if (scheduling_set_cpus(settings->recorder_cpus, settings->poll_interval_us != 0, error) <
		    0 ||
	    source_resume(mode->source, recorder->setup.tracefs, error) < 0)
		return -1;

	setup_recall(mode->source, settings, recorder->setup.before);
	mode->source->tracing_on =
		bookmark->phase == PHASE_RUNNING ||
		(bookmark->phase == PHASE_ARMED && recorder_waits_with_tracing_on(settings));
	if (reopen_output(recorder, error) < 0)
		return -1;

	if (recorder->streaming)
		triggers_find_missed(mode->source, settings, &bookmark->markers);

	/* Once a page has moved, the positions in the bookmark are no longer true. */
	bookmark->handed_over = false;
	carry_store(mode, IGNORE_ERROR);
	if (recorder->streaming && bookmark->phase != PHASE_ARMED &&
	    streaming_start(recorder->streaming, error) < 0)
		return -1;

	tell_gap(recorder, died, bookmark->written_ms);
	return lifecycle_move(recorder->lifecycle, states[bookmark->phase], error);
}

static int set_up_again(struct recorder *recorder, struct setup *setup, struct error *error)
{
	const struct settings *settings = setup->settings;

	if ((setup_changes(setup) || settings->trigger_count) &&
	    setup_load_catalog(setup, recorder->session_file.record.trace_id, error) < 0)
		return -1;
	if (setup_go_on(setup, error) < 0 ||
	    (setup_changes(setup) && triggers_remove_former(setup, error) < 0))
		return -1;
	if (!settings->trigger_count)
		return 0;

	recorder->triggers = triggers_open(setup, error);
	if (!recorder->triggers)
		return -1;
	triggers_restore(recorder->triggers, &recorder->carry.bookmark.markers,
			 &recorder->carry.bookmark.processes);
	return triggers_arm(recorder->triggers, error);
}

/* It runs in the output's worker, since a change is stored in the session file. */
static int reconfigure(void *context, struct error *error)
{
	struct recorder *recorder = context;
	const struct mode_setup *mode = &recorder->mode;
	CLEANUP(setup_clear) struct setup setup = {
		.name = mode->name,
		.source = mode->source,
		.settings = mode->settings,
		.privileged = !credentials_are_restricted(mode->owner),
		.before = recorder->setup.before ? recorder->setup.before : mode->settings,
		.disabled = &recorder->carry.bookmark.former_events,
	};
	struct error later;
	int result;

	/* This check sees what the rings' counters say of the time between the recorders. */
	monitor_check(mode->monitor, false);
	monitor_begin_change(mode->monitor, false);
	result = set_up_again(recorder, &setup, error);
	if (monitor_start_over(mode->monitor, &later) < 0 && result == 0) {
		*error = later;
		result = -1;
	}
	monitor_end_change(mode->monitor);
	return result;
}

int succession_go_on(struct recorder *recorder, struct error *error)
{
	const struct mode_setup *mode = &recorder->mode;
	const struct bookmark *bookmark = &recorder->carry.bookmark;

	if (output_run(mode->output, reconfigure, recorder, error) < 0)
		return -1;

	/* With the former plan, the next daemon would not know of a change. */
	recorder->carry.plan = recorder->setup.plan;
	if (carry_store(mode, error) < 0 && recorder->setup.change)
		return -1;

	if (recorder->setup.change) {
		trigger_timing_change(&recorder->carry.bookmark.trigger, recorder->setup.before,
				      mode->settings);
		recorder_mark(recorder, recorder->setup.change);
	}
	source_scan_tasks_again(mode->source);
	metadata_refresh(mode->metadata, false);
	metadata_add_events(mode->metadata, &bookmark->former_events);
	return requests_open(recorder->requests, recorder->flight, bookmark->phase == PHASE_PAUSED,
			     error);
}

/* Nobody drains from the suspension on, so all that is slow comes before it. */
static int suspend(struct recorder *recorder, struct error *error)
{
	const struct mode_setup *mode = &recorder->mode;
	struct bookmark *bookmark = &recorder->carry.bookmark;
	uint32_t count = mode->source->rings.count;

	free(bookmark->rings);
	bookmark->ring_count = 0;
	bookmark->rings = alloc_zeroed((count + 1) * sizeof(*bookmark->rings), error);
	if (!bookmark->rings)
		return -1;

	monitor_check(mode->monitor, true);
	if (recorder->flight) {
		flight_suspend(recorder->flight, bookmark->rings);
		bookmark->ring_count = count;
		bookmark->handed_over = true;

		/* If the disk keeps a dump waiting, the next daemon writes it. */
		return carry_store(mode, error);
	}

	if (mode->sender)
		metadata_refresh(mode->metadata, true);
	else
		output_prepare_handover(mode->output);
	monitor_stop_watching(mode->monitor);
	source_complete_names(mode->source);
	bookmark->ring_count = streaming_is_started(recorder->streaming) ? count : 0;
	bookmark->handed_over = true;
	return streaming_suspend(recorder->streaming, bookmark->rings, &bookmark->file_began,
				 error);
}

bool succession_detach(struct recorder *recorder)
{
	const struct mode_setup *mode = &recorder->mode;
	struct error cause, error;
	struct status status;
	int result = 0;

	progress_get(mode->progress, &status);
	if (status.reason == END_HANDOVER && mode->settings->stream)
		result = error_set(&cause, "its stream goes through this daemon");
	else if (status.reason == END_HANDOVER && !status.directory_is_passed &&
		 !error_is_set(&recorder->not_resumed))
		result = output_check_path(mode->output, &cause);

	/* A session that must end after all still needs its drain. */
	if (result == 0 && !error_is_set(&recorder->not_resumed))
		result = carry_store(mode, &cause);

	recorder_close_requests(recorder);
	if (result == 0 && (recorder->flight || recorder->streaming))
		result = suspend(recorder, &cause);
	if (result == 0) {
		output_stop_worker(mode->output);
		result = carry_store(mode, &cause);
	}

	if (error_is_set(&recorder->not_resumed))
		return true;
	if (result < 0) {
		error_set(&error, "the session had to end, since it cannot be %s: %s",
			  status.reason == END_HANDOVER ? "handed over" : "changed", cause.message);
		progress_end(mode->progress, END_SHUTDOWN, &error);
	}
	return progress_detach_is_asked(mode->progress);
}
