/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writes a dump, and decides what becomes of one that the disk refuses. */
#include <inttypes.h>
#include <string.h>

#include "output/pump.h"
#include "recorder/flight-private.h"
#include "stream/send-sink.h"

/* A task that has died keeps its name for as long as the window has one of its events. */
static void forget_dead_tasks(const struct mode_setup *setup, const struct snapshot *snapshot)
{
	struct page_layout layout = metadata_layout(setup->metadata);
	struct counts *pids = calloc(1, sizeof(*pids));
	bool counted = pids != NULL;

	for (uint32_t index = 0; index < snapshot->stream_count; index++)
		for (size_t i = 0; i < snapshot->streams[index].size / layout.size && counted; i++)
			counted = page_count_pids(&layout, snapshot->streams[index].memory[i],
						  pids) == 0;

	if (counted)
		source_forget_dead_tasks(setup->source, snapshot->time, pids);
	if (pids)
		counts_clear(pids);
	free(pids);
}

/* A ring that has not wrapped answers for all of the session's time, its holes included. */
static void forget_older_notes(const struct mode_setup *setup, const struct snapshot *snapshot)
{
	uint64_t oldest_at = snapshot_oldest_at(snapshot, metadata_layout(setup->metadata));
	bool all_wrapped = true;

	for (uint32_t index = 0; index < snapshot->stream_count; index++)
		all_wrapped &= snapshot->counts->tallies[index].wrapped ||
			       !setup->source->rings.all[index].was_online;

	metadata_begin_file(setup->metadata, oldest_at);
	if (all_wrapped)
		metadata_forget_before(setup->metadata, oldest_at);
}

struct dump_sink_setup dump_prepare(const struct dump *dump, struct progress *result)
{
	const struct mode_setup *setup = dump->flight->setup;
	struct snapshot *snapshot = dump->snapshot;

	metadata_refresh(setup->metadata, true);

	/* A dump that waits needs the names and the symbols of its own time. */
	if (snapshot && dump->flight->waiting_dumps <= 1 && !dump->retry_delay_ms) {
		forget_dead_tasks(setup, snapshot);
		forget_older_notes(setup, snapshot);
	}

	if (snapshot && snapshot->crowded_out)
		progress_warn(result,
			      "memory was short, so the window's oldest %" PRIu64
			      " events are lost",
			      snapshot->crowded_out);
	if (snapshot && dump->last_ms &&
	    !snapshot_keep_last(snapshot, metadata_layout(setup->metadata), dump->last_ms))
		progress_warn(
			result,
			"--last needs a clock that counts nanoseconds, so this is the whole window");
	if (snapshot) {
		snapshot_mark_trigger(snapshot, metadata_hold(setup->metadata).header,
				      metadata_layout(setup->metadata), &dump->order.trigger);
		metadata_release(setup->metadata);
	}
	return (struct dump_sink_setup){ setup->series, &dump->order, &dump->destination,
					 .progress = result };
}

/* @sink is NULL without memory. */
static bool save_through(struct sink *sink, struct metadata *metadata,
			 const struct snapshot *snapshot, const struct dump_sink_setup *output)
{
	struct error error;

	if (sink)
		return pump_snapshot(sink, metadata, snapshot, &output->order->trigger,
				     output->progress);

	if (output->refusal) {
		error_no_memory(output->refusal);
		return false;
	}

	error_no_memory(&error);
	progress_set_file(output->progress, "", 0);
	progress_fail(output->progress, &error);
	series_publish_dump(output->series, NULL, output->progress, output->order);
	return false;
}

bool flight_save_snapshot(struct metadata *metadata, const struct snapshot *snapshot,
			  const struct dump_sink_setup *output)
{
	return save_through(snapshot ? dump_sink_new(output, IGNORE_ERROR) : NULL, metadata,
			    snapshot, output);
}

/* A dump with a file name of its own is stored here, even by a session that sends. */
bool dump_write(const struct dump *dump, const struct dump_sink_setup *output)
{
	const struct mode_setup *setup = dump->flight->setup;
	const struct sent_file_setup file = mode_sent_file(setup, output->progress);

	if (!setup->sender || !dump->snapshot || output->destination->path[0])
		return flight_save_snapshot(setup->metadata, dump->snapshot, output);
	return save_through(send_dump_sink_new(&file, output, IGNORE_ERROR), setup->metadata,
			    dump->snapshot, output);
}

/* Its first try saves what fits. Returns whether the dump is done with. */
bool dump_save_incident(struct dump *dump, struct dump_sink_setup output)
{
	struct error refusal = { 0 };
	struct status saved;

	output.whole_only = dump->retry_delay_ms != 0;
	output.refusal = &refusal;
	if (dump_write(dump, &output)) {
		progress_get(output.progress, &saved);
		refusal = saved.error;
		dump->saved_in_part = true;
	}

	/* If the queue is full, stop retrying a partly saved dump, so that later triggers count. */
	if (!error_is_set(&refusal) || (dump->saved_in_part && flight_is_full(dump->flight)))
		return true;
	if (!dump->retry_delay_ms)
		progress_warn_each_time(
			dump->flight->setup->progress,
			"a triggered dump is kept in memory until the %s takes it whole: %.*s",
			dump->flight->setup->sender ? "receiver" : "disk",
			(int)strcspn(refusal.message, "\n"), refusal.message);
	return false;
}

bool dump_save_in_state_directory(const struct dump *dump, struct dump_sink_setup output)
{
	struct destination spare = { 0 };
	struct error refusal;
	bool saved;

	output.destination = &spare;
	output.refusal = &refusal;
	saved = series_name_spare(output.series, &spare, &refusal) == 0 &&
		dump_write(dump, &output);
	credentials_clear(&spare.caller);
	return saved;
}

/* There is no later try: the whole in its place, the whole elsewhere, or else what fits. */
bool dump_save_for_good(const struct dump *dump, struct dump_sink_setup output)
{
	struct dump_sink_setup whole = output;
	struct error refusal;

	whole.whole_only = true;
	whole.refusal = &refusal;
	if (dump_write(dump, &whole))
		return true;

	if (dump_save_in_state_directory(dump, whole)) {
		error_append(&refusal, "; the window is saved in the state directory instead");
		progress_fail(dump->flight->setup->progress, &refusal);
		return true;
	}

	if (dump->saved_in_part || dump_write(dump, &output))
		return true;
	dump->flight->has_unsaved = true;
	return false;
}

struct progress *dump_fork_result(const struct dump *dump)
{
	struct progress *session = dump->flight->setup->progress;
	struct error error;
	struct progress *result = progress_fork(session, &dump->order, &error);

	if (result)
		progress_set_exact(result, dump->exact);
	else
		progress_warn(session, "a dump was not saved: %s", error.message);
	return result;
}
