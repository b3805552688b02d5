/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Takes the instances and the files that a dead daemon has left, to complete its session. */
#include <errno.h>
#include <string.h>

#include "output/file-sink.h"
#include "recorder/recorder-private.h"

/* Also stops tracing. Returns false if some instances are left for the next daemon. */
static bool adopt_instances(struct recorder *recorder, const char *tracefs)
{
	const struct session_record *record = &recorder->session_file.record;
	char boot_id[BOOT_ID_SIZE];
	struct error error;

	/* After a reboot, nothing is left in the kernel. */
	if (read_boot_id(boot_id, &error) == 0 &&
	    (strcmp(boot_id, record->boot_id) != 0 ||
	     capture_take_over(&recorder->capture, tracefs, record->started, &error) == 0))
		return true;

	progress_warn(recorder->progress, "%s; the next start of flyrecd tries again",
		      error.message);
	rings_close(&recorder->capture.rings);
	return false;
}

static struct part_setup describe_current(struct recorder *recorder)
{
	return output_describe_current(recorder->output, recorder->capture.names);
}

/* Returns 1 for FILE.part, and 0 for FILE if the daemon died after the rename. */
static int open_file(const struct part_setup *file, struct part **part, struct error *error)
{
	*part = part_new(file, error);
	return *part ? part_open_existing(*part, error) : -1;
}

static int reopen(struct recorder *recorder, struct part *part, bool partial, struct error *error)
{
	struct error cause;

	if (part_reopen(part, recorder->session_file.record.trace_id, &cause) < 0)
		return error_with_code(error, cause.code, "cannot recover %s: %s",
				       part_location(part)->path, cause.message);

	if (!partial && part_is_live(part))
		return error_set(error, "%s was renamed before it was complete",
				 part_location(part)->path);
	return 0;
}

/* Returns false if there is no result to publish. */
static bool finish_other(struct recorder *recorder, struct part **part, struct progress *result)
{
	const struct file_ref *other = &recorder->session_file.record.other;
	const char *path = other->path;
	const struct part_setup file = { .dir_fd = -1,
					 .path = path,
					 .owner = recorder->setup.owner,
					 .progress = result,
					 .group = describe_current(recorder).group };
	struct error error;
	int found = open_file(&file, part, &error);
	bool complete = false;

	if (found < 0 && error.code == ENOENT)
		return false;
	if (found > 0 && part_has_torn_header(*part)) {
		part_remove(*part);
		return false;
	}

	if (found < 0 || reopen(recorder, *part, found > 0, &error) < 0) {
		/* FILE is not the session's: a dump was going to replace it. */
		if (found == 0)
			return false;
		progress_fail_unfinished(result, path, &error);
	} else if (found > 0 && !part_data_size(*part)) {
		part_remove(*part);
		return false;
	} else {
		if (other->trigger.text[0])
			part_set_trigger(*part, &other->trigger);
		if (part_is_live(*part)) /* which a dump never is */
			part_set_continued(*part);
		complete = file_sink_finish(*part, recorder->metadata, result);
	}

	output_publish_other(recorder->output, complete ? *part : NULL, result, 0);
	return true;
}

void recovery_finish_other(struct recorder *recorder)
{
	const char *path = recorder->session_file.record.other.path;
	struct part *part = NULL;
	struct error error;
	struct progress *result = progress_fork(
		recorder->progress, &(struct file_order){ .reason = END_RECOVERED }, &error);

	if (result)
		progress_set_file(result, path, 0);
	else
		progress_warn(recorder->progress, "cannot recover %s: %s", path, error.message);

	if (!result || !finish_other(recorder, &part, result))
		output_forget_other(recorder->output);
	part_free(part);
	progress_free(result);
}

/* Removes the empty file of a session that never recorded, and reports the failure. */
static void discard_current(struct recorder *recorder)
{
	const struct part_setup file = describe_current(recorder);
	struct part *part = NULL;
	struct error error;

	if (file.path[0] && open_file(&file, &part, &error) > 0 &&
	    (part_has_trace_id(part, recorder->session_file.record.trace_id) ||
	     part_has_torn_header(part)))
		part_remove(part);
	part_free(part);

	error_set(&error, "the daemon died before the session began to record");
	progress_set_file(recorder->progress, "", 0);
	progress_fail(recorder->progress, &error);
}

struct part *recovery_reopen(struct recorder *recorder, struct error *error)
{
	const struct part_setup file = describe_current(recorder);
	struct part *part;
	int found = open_file(&file, &part, error);

	if (found >= 0 && reopen(recorder, part, found > 0, error) == 0)
		return part;

	part_free(part);
	return NULL;
}

/* Whether the rings can continue the live @part. If not, warns that the rest is unknown. */
static bool can_continue(struct recorder *recorder, const struct part *part)
{
	const struct capture *capture = &recorder->capture;

	if (capture->holdings->latency && capture->buffer_count)
		return true;

	if (capture->rings.count != part_header(part)->stream_count) {
		progress_lose_count(recorder->progress);
		progress_warn(recorder->progress,
			      "the ring is gone, as after a reboot; what happened after "
			      "the last page in the file is not known");
		return false;
	}

	/* How much of a shared buffer's count was the dead session's is not known. */
	for (uint32_t i = 0; i < capture->rings.count; i++)
		if (capture->rings.all[i].shared)
			progress_lose_count(recorder->progress);
	return true;
}

/* The time says whether the window still reaches back to what was not counted. */
static void restore_inexactness(struct recorder *recorder)
{
	progress_lose_count(recorder->progress);
	if (recorder->resume.status.inexact_at > 1)
		PROGRESS_SET(recorder->progress, inexact_at, recorder->resume.status.inexact_at);
}

/* If the output's directory is gone, the dump finds that out, and goes to the state directory. */
static int adopt_window(struct recorder *recorder, struct error *error)
{
	if (recorder->session_file.record.inexact)
		restore_inexactness(recorder);
	if (!recorder->capture.rings.count)
		return error_set(error, "the window was in memory, and is gone, as after a reboot");

	output_open_directory(recorder->output, IGNORE_ERROR);
	if (recorder_collect_metadata(recorder, error) < 0 ||
	    recorder_open_flight(recorder, error) < 0)
		return -1;
	return window_has_events(recorder->window) ? 0 :
						     error_set(error, "the window held no events");
}

/* The rescued file lacks what the dead daemon has read. Readers narrow the hole. */
static void note_what_was_read(const struct capture *capture)
{
	struct ring_stats stats;

	for (uint32_t index = 0; index < capture->rings.count; index++)
		if (ring_get_stats(&capture->rings.all[index], &stats) == 0 && stats.read)
			coverage_log_add_hole(capture->coverage,
					      (struct hole){ BEFORE_THE_FILE, stats.now_at_most,
							     index, HOLE_CRASH, UNCOUNTED });
}

/* The session's file or receiver is out of reach, and the rings are about to be removed. */
static void rescue_rings(struct recorder *recorder)
{
	const struct capture *capture = &recorder->capture;

	note_what_was_read(capture);
	if (rings_hold_events(&capture->rings) &&
	    recorder_collect_metadata(recorder, IGNORE_ERROR) == 0 &&
	    recorder_open_flight(recorder, IGNORE_ERROR) == 0)
		flight_rescue(recorder->flight);
}

static int adopt_stream(struct recorder *recorder, struct error *error)
{
	struct part *part = recovery_reopen(recorder, error);
	bool continues;

	if (!part) {
		progress_fail_unfinished(recorder->progress,
					 recorder->session_file.record.current.path, error);
		rescue_rings(recorder);
		return 0;
	}

	continues = part_is_live(part) && can_continue(recorder, part);
	if (part_is_live(part))
		metadata_take_from_file(recorder->metadata, part);
	if (streaming_open(recorder, part, error) == 0 &&
	    (!continues || streaming_start(recorder->streaming, error) == 0))
		return 0;

	progress_lose_count(recorder->progress);
	return -1;
}

bool recorder_adopt(struct recorder *recorder)
{
	const struct session_record *record = &recorder->session_file.record;
	struct error error;
	bool has_output = false;
	int result = 0;

	progress_end(recorder->progress, END_RECOVERED, NULL);
	recorder->trigger = recorder->resume.trigger.fired;
	recorder->keep_session_file = !adopt_instances(recorder, recorder->setup.tracefs);
	if (record->other.path[0])
		recovery_finish_other(recorder);

	if (!record->started) {
		discard_current(recorder);
	} else if (record->flight) {
		result = adopt_window(recorder, &error);
		has_output = result == 0;
	} else if (record->sends) {
		progress_lose_count(recorder->progress);
		rescue_rings(recorder);
		result = error_set(&error,
				   "the stream has broken off; its receiver has what was sent");
	} else {
		result = adopt_stream(recorder, &error);
		has_output = recorder->streaming != NULL;
	}

	if (result < 0)
		progress_fail(recorder->progress, &error);
	if (has_output && recorder->capture.buffer_count)
		metadata_add_events(recorder->metadata, &recorder->resume.former_events);
	return has_output;
}
