/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Takes a dead daemon's session, to complete it. */
#include "recorder/recorder-private.h"
#include "recorder/recovery.h"

/* If the output's directory is gone, the dump finds that out, and goes to the state directory. */
static int adopt_window(struct recorder *recorder, struct error *error)
{
	if (recorder->session_file.record.inexact)
		progress_lose_count(recorder->mode.progress);
	if (!recorder->source.rings.count)
		return error_set(error, "the window was in memory, and is gone, as after a reboot");

	output_open_directory(recorder->mode.output, IGNORE_ERROR);
	if (recorder_collect_metadata(recorder, error) < 0 ||
	    recorder_open_flight(recorder, error) < 0)
		return -1;
	return window_has_events(recorder->mode.window) ?
		       0 :
		       error_set(error, "the window held no events");
}

/* The rescued file lacks what the dead daemon has read. Readers narrow the hole. */
static void note_what_was_read(const struct source *source)
{
	struct ring_stats stats;

	for (uint32_t index = 0; index < source->rings.count; index++)
		if (ring_get_stats(&source->rings.all[index], &stats) == 0 && stats.read)
			coverage_log_add_hole(source->coverage,
					      (struct hole){ BEFORE_THE_FILE, stats.now_at_most,
							     index, HOLE_CRASH, UNCOUNTED });
}

/* The stream's own file or receiver is out of reach, and the rings are about to be removed. */
static void rescue_rings(struct recorder *recorder)
{
	const struct source *source = &recorder->source;

	note_what_was_read(source);
	if (rings_hold_events(&source->rings) &&
	    recorder_collect_metadata(recorder, IGNORE_ERROR) == 0 &&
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

bool recorder_adopt(struct recorder *recorder)
{
	const struct session_record *record = &recorder->session_file.record;
	struct error error;
	bool has_output = false;
	int result = 0;

	progress_end(recorder->mode.progress, END_RECOVERED, NULL);
	recorder->trigger = recorder->carry.bookmark.trigger.fired;
	recorder->keep_session_file =
		!recovery_adopt_instances(&recorder->mode, recorder->setup.tracefs);
	if (record->other.path[0])
		recovery_finish_other(&recorder->mode);

	if (!record->started) {
		recovery_discard_current(&recorder->mode);
	} else if (record->flight) {
		result = adopt_window(recorder, &error);
		has_output = result == 0;
	} else if (record->sends) {
		progress_lose_count(recorder->mode.progress);
		rescue_rings(recorder);
		result = error_set(&error,
				   "the stream has broken off; its receiver has what was sent");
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
