/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Starts a new session: its session file, its instances, and its output. */
#include "base/scheduling.h"
#include "capture/own-events.h"
#include "recorder/resume-store.h"
#include "recorder/last-boot.h"
#include "recorder/recorder-private.h"
#include "state/directory.h"

static int create_session_file(struct recorder *recorder, struct error *error)
{
	struct session_file *file = &recorder->session_file;

	file->dir_fd = state_open_directory(recorder->setup.state_dir, STATE_SESSIONS, error);
	if (file->dir_fd < 0 || output_begin(recorder->output, error) < 0)
		return -1;

	progress_set_file(recorder->progress, file->record.current.path, 0);
	if (session_file_create(file, error) < 0)
		return -1;

	resume_store_open(recorder, recorder->setup.spec || file->record.flight);
	return 0;
}

static int set_up_kernel(struct recorder *recorder, struct error *error)
{
	CLEANUP(setup_clear) struct setup setup = {
		.name = recorder->setup.name,
		.capture = &recorder->capture,
		.settings = recorder->settings,
		.privileged = !credentials_are_restricted(recorder->setup.owner),
	};
	uint64_t trace_id = recorder->session_file.record.trace_id;

	if (setup_check(&setup, recorder->setup.tracefs, trace_id, error) < 0 ||
	    create_session_file(recorder, error) < 0 || setup_obtain_buffers(&setup, error) < 0 ||
	    last_boot_save(recorder, error) < 0 || setup_configure_buffers(&setup, error) < 0 ||
	    own_events_limit(&recorder->capture, setup.settings, error) < 0)
		return -1;
	if (!setup.settings->trigger_count)
		return 0;

	recorder->triggers = triggers_open(&setup, recorder->setup.app_inbox, error);
	return recorder->triggers ? 0 : -1;
}

/* Scan /proc after tracing is on, unless tasks that exit meanwhile would lack a name or tgid. */
bool recorder_scans_tasks_later(struct recorder *recorder)
{
	const struct settings *settings = recorder->settings;

	return settings->extract ||
	       (recorder->capture.tasks && !settings->tgids && !settings->adopt);
}

static int set_up_output(struct recorder *recorder, struct error *error)
{
	const struct settings *settings = recorder->settings;

	if (recorder_collect_metadata(recorder, error) < 0)
		return -1;

	/* Otherwise most of each rotated file would be the same table of symbols. */
	if (settings->rotate_size && !settings->symbols_chosen &&
	    metadata_limit_symbols(recorder->metadata, settings->rotate_size / 2))
		recorder->session_file.record.symbols = SYMBOLS_USED;

	if (recorder->capture.of_last_boot)
		last_boot_describe_extract(recorder);
	if (!recorder_scans_tasks_later(recorder))
		capture_scan_tasks(&recorder->capture);
	last_boot_prepare_next(recorder);
	series_make_room(output_series(recorder->output), 0);

	if (recorder_open_sender(recorder, error) < 0 ||
	    (recorder->capture.flight && recorder_open_flight(recorder, error) < 0))
		return -1;
	if (!settings->extract) {
		recorder->monitor =
			monitor_open(&recorder->capture, settings, recorder->window, error);
		if (!recorder->monitor)
			return -1;
	}
	return recorder->flight ? 0 : streaming_open(recorder, NULL, error);
}

static enum recorder_state first_state(struct recorder *recorder)
{
	const struct settings *settings = recorder->settings;

	if (settings_action(settings) == ACTION_START)
		return RECORDER_ARMED;
	if (settings->starts_paused && !settings->adopt && !recorder->capture.holdings->latency)
		return RECORDER_PAUSED;
	return RECORDER_RUNNING;
}

int recorder_set_up(struct recorder *recorder, struct error *error)
{
	const struct settings *settings = recorder->settings;

	if (scheduling_set_cpus(settings->recorder_cpus, settings->poll_interval_us != 0, error) <
		    0 ||
	    set_up_kernel(recorder, error) < 0 || set_up_output(recorder, error) < 0)
		return -1;

	/* An empty trace must not replace the user's file. An adopted buffer has events already. */
	if (!settings->adopt && progress_end_is_asked(recorder->progress))
		return error_set(error, STOPPED_BEFORE_START);
	return lifecycle_move(recorder->lifecycle, first_state(recorder), error);
}
