/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writes a dump, and decides what becomes of one that the disk refuses. */
#include <inttypes.h>
#include <string.h>

#include "base/thread.h"
#include "recorder/flight-private.h"
#include "stream/send-dump.h"

/* A ring that has not wrapped answers for all of the session's time, its holes included. */
static void forget_older_notes(struct recorder *recorder, const struct snapshot *snapshot)
{
	uint64_t oldest_at = snapshot_oldest_at(snapshot);
	bool all_wrapped = true;

	for (uint32_t index = 0; index < snapshot->stream_count; index++)
		all_wrapped &= snapshot->counts->tallies[index].wrapped ||
			       !recorder->capture.rings.all[index].was_online;

	metadata_begin_file(recorder->metadata, oldest_at);
	if (all_wrapped)
		metadata_forget_before(recorder->metadata, oldest_at);
}

struct dump_target dump_prepare(const struct dump *dump, struct progress *result)
{
	struct recorder *recorder = dump->flight->recorder;
	struct snapshot *snapshot = dump->snapshot;

	metadata_refresh(recorder->metadata, REFRESH_TO_COMPLETE);
	if (snapshot && !snapshot_survey(snapshot))
		progress_warn(
			result,
			"the history's older part is missing: it is damaged, or there was no memory to unpack it");

	/* A dump that waits needs the names and the symbols of its own time. */
	if (snapshot && dump->flight->waiting_dumps <= 1 && !dump->retry_delay_ms) {
		/* A task that has died keeps its name while the window has one of its events. */
		if (snapshot->pids)
			capture_forget_dead_tasks(&recorder->capture, snapshot->time,
						  snapshot->pids);
		forget_older_notes(recorder, snapshot);
	}

	if (snapshot && snapshot->crowded_out)
		progress_warn(result,
			      "memory was short, so the window's oldest %" PRIu64
			      " events are lost",
			      snapshot->crowded_out);
	if (snapshot && dump->last_ms &&
	    !snapshot_keep_last(snapshot, dump->last_ms + subtract_or_zero(snapshot->time / 1000000,
									   dump->asked_at)))
		progress_warn(
			result,
			"--last needs a clock that counts nanoseconds, so this is the whole window");
	if (snapshot) {
		snapshot_mark_trigger(snapshot, metadata_hold(recorder->metadata).header,
				      &dump->order.trigger);
		metadata_release(recorder->metadata);
	}
	return (struct dump_target){ &dump->order, &dump->destination, .result = result };
}

/* A dump with a file name of its own is stored here, even by a session that sends. */
bool dump_write(const struct dump *dump, const struct dump_target *target)
{
	struct recorder *recorder = dump->flight->recorder;

	if (recorder->sender && dump->snapshot && !target->destination->path[0])
		return dump_to_sender(recorder->sender, recorder->output, dump->snapshot, target);
	return dump_to_file(recorder->output, recorder->metadata, dump->snapshot, target);
}

/* The first try saves what fits. Returns false if the dump is to be tried again. */
bool dump_save_incident(struct dump *dump, struct dump_target target)
{
	struct error refusal = { 0 };
	struct status saved;

	target.whole_only = dump->retry_delay_ms != 0;
	target.refusal = &refusal;
	if (dump_write(dump, &target)) {
		saved = progress_get(target.result);
		refusal = saved.error;
		dump->saved_in_part = true;
	}

	/* If the queue is full, stop retrying a partly saved dump, so that later triggers count. */
	if (!error_is_set(&refusal) || (dump->saved_in_part && flight_is_full(dump->flight)))
		return true;
	if (!dump->retry_delay_ms)
		progress_warn_each_time(
			dump->flight->recorder->progress,
			"a triggered dump is kept in memory until the %s takes it whole: %.*s",
			dump->flight->recorder->sender ? "receiver" : "disk",
			(int)strcspn(refusal.message, "\n"), refusal.message);
	return false;
}

bool dump_save_in_state_directory(const struct dump *dump, struct dump_target target)
{
	const struct series *series = output_series(dump->flight->recorder->output);
	struct destination spare = { .dir_fd = -1, .caller = *series->owner };
	struct error refusal;

	text_format(spare.path, sizeof(spare.path), "%s/%s-rescued-%" PRIu64 ".dat",
		    series->state_dir, series->name, realtime_ms());
	target.destination = &spare;
	target.refusal = &refusal;
	return dump_write(dump, &target);
}

/* The last try: the whole dump in its place or in the state directory, or else what fits. */
bool dump_save_finally(const struct dump *dump, struct dump_target target)
{
	struct dump_target whole = target;
	struct error refusal;

	whole.whole_only = true;
	whole.refusal = &refusal;
	if (dump_write(dump, &whole))
		return true;

	if (dump_save_in_state_directory(dump, whole)) {
		error_append(&refusal, "; the window is saved in the state directory instead");
		progress_fail(dump->flight->recorder->progress, &refusal);
		return true;
	}

	if (dump->saved_in_part || dump_write(dump, &target))
		return true;
	dump->flight->has_unsaved = true;
	return false;
}

struct progress *dump_fork_result(const struct dump *dump)
{
	struct progress *session = dump->flight->recorder->progress;
	struct error error;
	struct progress *result = progress_fork(session, &dump->order, &error);

	if (result)
		PROGRESS_SET(result, lost_exact, dump->exact);
	else
		progress_warn(session, "a dump was not saved: %s", error.message);
	return result;
}
