/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "file/finish.h"
#include "file/reopen.h"
#include "output/dump.h"
#include "output/series.h"

/* With no partial file left, the daemon died after the renaming or someone has recovered it. */
enum finding { FOUND_PARTIAL, FOUND_COMPLETE };

/* One of the two files that a record can speak of. */
struct leftover {
	struct recorder *recorder;
	const struct file_ref *file;
	struct part *part;
	struct progress *progress;
	bool partial;
};

static int open_as_owner(void *context, struct error *error)
{
	const struct leftover *leftover = context;
	struct part *part = leftover->part;

	if (location_open(&part->location, -1, leftover->file->path,
			  credentials_are_restricted(leftover->recorder->setup.owner), error) < 0)
		return -1;

	part->fd = location_open_file(&part->location, SUFFIX_PART, error);
	if (part->fd >= 0 || error->code != ENOENT)
		return part->fd < 0 ? -1 : FOUND_PARTIAL;

	part->fd = location_open_file(&part->location, "", error);
	return part->fd < 0 ? -1 : FOUND_COMPLETE;
}

static int open_leftover(struct leftover *leftover, struct error *error)
{
	return credentials_run(leftover->recorder->setup.owner, open_as_owner, leftover, error);
}

static int reopen_as_owner(void *context, struct error *error)
{
	const struct leftover *leftover = context;
	struct error cause;

	if (reopen_part(leftover->part, leftover->partial,
			leftover->recorder->session_file.record.trace_id, leftover->progress,
			&cause) == 0)
		return 0;

	error_set(error, "cannot recover %s: %s", leftover->part->location.path, cause.message);
	error->code = cause.code;
	return -1;
}

static int reopen_leftover(struct leftover *leftover, int found, struct error *error)
{
	leftover->partial = found == FOUND_PARTIAL;
	if (credentials_run(leftover->recorder->setup.owner, reopen_as_owner, leftover, error) < 0)
		return -1;
	if (found == FOUND_COMPLETE && leftover->part->live)
		return error_set(error, "%s was renamed before it was complete",
				 leftover->part->location.path);
	return 0;
}

/* Until its header is whole a file has no trace id, and is known by holding nothing else. */
static bool has_half_a_header(const struct part *part)
{
	static const char zeros[sizeof(HEADER_MAGIC)];
	char start[sizeof(HEADER_MAGIC)] = "";
	struct header header = { 0 };
	struct header_map map;
	struct error error = { 0 };
	bool readable = header_read(part->fd, &header, &map, &error) == 0 || error.code;

	header_clear(&header);
	return !readable && pread(part->fd, start, strlen(HEADER_MAGIC), 0) >= 0 &&
	       (strcmp(start, HEADER_MAGIC) == 0 || memcmp(start, zeros, sizeof(zeros)) == 0) &&
	       lseek(part->fd, (off_t)PART_FIRST_REGION, SEEK_DATA) < 0;
}

static void discard_unstarted(struct leftover *leftover)
{
	struct recorder *recorder = leftover->recorder;
	struct part *part = leftover->part;
	struct error error;

	if (!leftover->file->path[0] || open_leftover(leftover, &error) != FOUND_PARTIAL ||
	    !(header_read(part->fd, &part->header, &part->map, &error) == 0 ?
		      part->header.trace_id == recorder->session_file.record.trace_id :
		      has_half_a_header(part)))
		io_close(&part->fd);

	recorder_discard(recorder);
	error_set(&error, "the daemon died before the session began to record");
	progress_fail(recorder->setup.progress, &error);
}

/* It was a dump, a rotation's old file, or its new one, which then has no pages. */
static void complete_other(struct leftover *leftover)
{
	struct recorder *recorder = leftover->recorder;
	struct part *part = leftover->part;
	struct error error;
	int found = open_leftover(leftover, &error);
	bool complete = false;

	if (found < 0 && error.code == ENOENT)
		return;

	if (found == FOUND_PARTIAL && has_half_a_header(part)) {
		outputs_discard(recorder->setup.owner, part);
		return;
	}

	if (found < 0 || reopen_leftover(leftover, found, &error) < 0) {
		/* A file that the dump was going to replace. */
		if (found == FOUND_COMPLETE)
			return;
		outputs_report_unfinished(leftover->progress, leftover->file->path, &error);
	} else if (found == FOUND_COMPLETE) {
		finish_report(part, leftover->progress);
		complete = true;
	} else if (!part_data_size(part)) {
		outputs_discard(recorder->setup.owner, part);
		return;
	} else {
		complete = outputs_finish(recorder, part, leftover->progress);
	}

	outputs_announce(recorder, complete ? part : NULL, leftover->file, leftover->progress, 0);
}

static void recover_other(struct recorder *recorder)
{
	struct part part;
	struct leftover leftover = { recorder, &recorder->session_file.record.other, &part, NULL,
				     false };
	struct error error;

	if (part_init(leftover.part, &error) == 0)
		leftover.progress = progress_copy(recorder->setup.progress, &error);

	if (leftover.progress) {
		progress_set_file(leftover.progress, leftover.file->path);
		complete_other(&leftover);
	} else {
		progress_warn(recorder->setup.progress, "cannot recover %s: %s",
			      leftover.file->path, error.message);
	}

	outputs_forget_other(recorder);
	progress_free(leftover.progress);
	part_clear(leftover.part);
}

static uint64_t count_lost(const struct part *part)
{
	uint64_t lost = 0;

	for (uint32_t index = 0; index < part->header.stream_count; index++)
		lost += part->streams[index].stat.lost;
	return lost;
}

static void take_rest_of_ring(struct recorder *recorder)
{
	struct progress *progress = recorder->setup.progress;
	struct part *part = &recorder->part;
	uint64_t lost_before = count_lost(part);
	struct error error;

	part->max_size = part->size_limit = recorder->session_file.record.max_size;
	part->with_tgids = recorder->session_file.record.tgids;
	header_move_metadata(&recorder->metadata.front, &part->header);
	if (recorder->session_file.record.latency && recorder->source.buffer_count) {
		recorder_take_latency(recorder);
		return;
	}

	if (recorder->source.rings.count != part->header.stream_count) {
		progress_lose_count(progress);
		progress_warn(progress, "the ring is gone, as after a reboot; what happened after "
					"the last page in the file is not known");
		return;
	}

	/* How much of a shared buffer's count was the dead session's is not known. */
	for (uint32_t i = 0; i < recorder->source.rings.count; i++)
		if (recorder->source.rings.all[i].shared)
			progress_lose_count(progress);

	if (recorder_open_flow(recorder, &error) < 0) {
		progress_fail(progress, &error);
		progress_lose_count(progress);
	}
	recorder_close_flow(recorder);

	if (count_lost(part) > lost_before)
		progress_warn(progress,
			      "the trace has a gap of %" PRIu64 " events where the daemon died",
			      count_lost(part) - lost_before);
}

static void adopt_instances(struct recorder *recorder)
{
	char boot_id[BOOT_ID_SIZE];
	struct error error;

	if (read_boot_id(boot_id, &error) == 0 &&
	    (strcmp(boot_id, recorder->session_file.record.boot_id) != 0 ||
	     source_take_over(&recorder->source, recorder->setup.tracefs, &error) == 0))
		return;

	progress_warn(recorder->setup.progress, "%s; the next start of flyrecd tries again",
		      error.message);
	rings_close(&recorder->source.rings);
	recorder->keep_record = true;
}

static bool recover_window(struct recorder *recorder)
{
	struct source *source = &recorder->source;
	struct error error = { 0 };

	if (!source->rings.count)
		error_set(&error, "the window was in memory, and is gone, as after a reboot");
	else if (!rings_hold_events(&source->rings))
		error_set(&error, "the window held no events");
	else if (outputs_open(recorder, &error) == 0 &&
		 recorder_describe(recorder, source->buffers[0]->borrowed, &error) == 0)
		recorder_open_window(recorder, &error);

	if (recorder->session_file.record.inexact)
		progress_lose_count(recorder->setup.progress);

	if (recorder->window)
		return dump_last(recorder, "");

	progress_fail(recorder->setup.progress, &error);
	return false;
}

static bool recover_stream(struct leftover *leftover)
{
	struct recorder *recorder = leftover->recorder;
	struct error error;
	int found = open_leftover(leftover, &error);

	if (found < 0 || reopen_leftover(leftover, found, &error) < 0) {
		outputs_report_unfinished(leftover->progress, leftover->file->path, &error);
		return false;
	}

	if (found == FOUND_COMPLETE) {
		finish_report(leftover->part, leftover->progress);
		outputs_announce(recorder, leftover->part, leftover->file, leftover->progress, 0);
		return true;
	}

	if (leftover->part->live)
		take_rest_of_ring(recorder);
	return recorder_finish(recorder);
}

bool recovery_run(struct recorder *recorder)
{
	const struct session_record *record = &recorder->session_file.record;
	struct leftover current = { recorder, &record->current, &recorder->part,
				    recorder->setup.progress, false };

	progress_end(current.progress, END_RECOVERED, NULL);
	adopt_instances(recorder);
	if (record->other.path[0])
		recover_other(recorder);

	if (!record->started) {
		discard_unstarted(&current);
		return false;
	}

	return record->flight ? recover_window(recorder) : recover_stream(&current);
}
