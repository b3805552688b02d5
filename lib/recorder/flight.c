/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "recorder/flight.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "output/pump.h"
#include "recorder/carry.h"

/* Each waiting dump can hold a window's worth of memory while the disk is stuck. */
#define MOST_WAITING_DUMPS 3

#define FIRST_RETRY_MS 1000
#define LONGEST_RETRY_MS 60000

struct flight {
	const struct mode_setup *setup;
	atomic_uint waiting_dumps;
	pthread_mutex_t lock;
	struct list reserved;
	struct list refused;  /* triggered dumps that wait for the disk to take them */
	uint64_t last_number; /* of a triggered dump */
	bool has_unsaved;
	struct work_item store_inexact;
};

struct dump {
	struct list_link link;
	struct work_item item;
	struct flight *flight;
	struct file_order order;
	struct destination destination;
	uint64_t last_ms;
	struct snapshot *snapshot; /* NULL without memory */
	bool exact;

	/* For a triggered dump, which is kept until it is on disk. */
	uint64_t number;
	uint64_t retry_delay_ms; /* 0 until it has been refused */
	uint64_t retry_at;
	bool saved_in_part;
};

static void free_dump(struct dump *dump)
{
	snapshot_free(dump->snapshot);
	io_close(&dump->destination.dir_fd);
	credentials_clear(&dump->destination.caller);
	free(dump);
}

static struct dump *new_dump(struct flight *flight, const struct file_order *order,
			     struct error *error)
{
	struct dump *dump = alloc_zeroed(sizeof(*dump), error);

	if (dump)
		*dump = (struct dump){ .flight = flight,
				       .order = *order,
				       .destination.dir_fd = -1 };
	return dump;
}

static int load_dumps(struct flight *flight, struct error *error)
{
	const struct mode_setup *setup = flight->setup;
	uint32_t count = setup->source->rings.count;
	struct kept_dump kept = { .extents = alloc_zeroed(count * sizeof(*kept.extents), error) };
	int result = kept.extents ? 0 : -1;

	while (result == 0 &&
	       carryover_load_next_dump(setup->carry->dir_fd, &flight->last_number, &kept, count)) {
		struct dump *dump =
			new_dump(flight, &(struct file_order){ .reason = END_TRIGGER }, error);

		if (!dump) {
			result = -1;
			break;
		}

		memcpy(dump->order.trigger, kept.trigger, sizeof(kept.trigger));
		dump->number = flight->last_number;
		dump->exact = kept.exact;
		dump->snapshot = window_find_snapshot(setup->window, kept.extents);
		flight->waiting_dumps++;
		list_append(&flight->refused, &dump->link, dump);
		if (!dump->snapshot)
			result = error_no_memory(error);
	}

	free(kept.extents);
	return result;
}

struct flight *flight_new(const struct mode_setup *setup, struct error *error)
{
	struct flight *flight = alloc_zeroed(sizeof(*flight), error);

	if (!flight)
		return NULL;

	flight->setup = setup;
	pthread_mutex_init(&flight->lock, NULL);
	account_commit(setup->account, source_memory(setup->source), window_size(setup->window));
	if (load_dumps(flight, error) < 0) {
		flight_free(flight);
		return NULL;
	}

	carryover_load_names(setup->carry->dir_fd, setup->source->names);
	window_begin(setup->window, carry_positions(setup->carry, setup->source->rings.count),
		     setup->carry->bookmark.pinned);
	return flight;
}

void flight_free(struct flight *flight)
{
	struct dump *dump;

	if (!flight)
		return;

	window_freeze(flight->setup->window);
	while ((dump = list_pop(&flight->refused)))
		free_dump(dump);
	pthread_mutex_destroy(&flight->lock);
	free(flight);
}

bool flight_is_full(const struct flight *flight)
{
	return flight->waiting_dumps >= MOST_WAITING_DUMPS;
}

static int refuse_if_full(const struct flight *flight, struct error *error)
{
	if (!flight_is_full(flight))
		return 0;
	return error_with_code(error, EUSERS,
			       "%d dumps of session %s are waiting for the disk already",
			       MOST_WAITING_DUMPS, flight->setup->name);
}

int flight_check_room(const struct flight *flight, struct error *error)
{
	if (refuse_if_full(flight, error) < 0)
		return -1;
	if (!flight->waiting_dumps || window_fits(flight->setup->window))
		return 0;

	return error_with_code(
		error, EUSERS,
		"dumps of session %s are waiting for the disk, and one more would pass max-buffer-memory",
		flight->setup->name);
}

static int set_destination(struct destination *destination, const struct dump_request *request,
			   struct error *error)
{
	text_format(destination->path, sizeof(destination->path), "%s", request->output);
	if (request->output_dir_fd >= 0) {
		destination->dir_fd = fcntl(request->output_dir_fd, F_DUPFD_CLOEXEC, 0);
		if (destination->dir_fd < 0)
			return error_errno(error, "cannot keep the directory open");
	}
	return credentials_copy(&destination->caller, request->caller, error);
}

int flight_reserve_dump(struct flight *flight, const struct file_order *order,
			const struct dump_request *request, struct error *error)
{
	struct dump *dump = new_dump(flight, order, error);
	int result;

	if (!dump)
		return -1;
	dump->last_ms = request ? request->last_ms : 0;
	result = request && request->output ? set_destination(&dump->destination, request, error) :
					      0;

	pthread_mutex_lock(&flight->lock);
	if (result == 0)
		result = refuse_if_full(flight, error);
	if (result == 0) {
		flight->waiting_dumps++;
		list_append(&flight->reserved, &dump->link, dump);
	}
	pthread_mutex_unlock(&flight->lock);

	if (result < 0)
		free_dump(dump);
	return result;
}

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

static struct dump_sink_setup prepare(const struct dump *dump, struct progress *result)
{
	const struct mode_setup *setup = dump->flight->setup;
	struct snapshot *snapshot = dump->snapshot;

	metadata_refresh(setup->metadata, true);

	/* A dump that waits needs the names and the symbols of its own time. */
	if (snapshot && dump->flight->waiting_dumps <= 1 && !dump->retry_delay_ms) {
		forget_dead_tasks(setup, snapshot);
		metadata_begin_file(setup->metadata, snapshot->begins_at);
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
	return (struct dump_sink_setup){ setup->series, &dump->order, &dump->destination,
					 .progress = result };
}

bool flight_save_snapshot(struct metadata *metadata, const struct snapshot *snapshot,
			  const struct dump_sink_setup *output)
{
	struct error error;
	struct sink *sink = snapshot ? dump_sink_new(output, &error) : NULL;

	if (sink)
		return pump_snapshot(sink, metadata, snapshot, output->order->trigger,
				     output->progress);

	if (output->refusal) {
		error_no_memory(output->refusal);
		return false;
	}

	error_no_memory(&error);
	progress_set_file(output->progress, "", 0);
	progress_fail(output->progress, &error);
	series_publish_other(output->series, NULL, output->progress, output->order->ticket);
	return false;
}

static bool write_dump(const struct dump *dump, const struct dump_sink_setup *output)
{
	return flight_save_snapshot(dump->flight->setup->metadata, dump->snapshot, output);
}

/* Its first try saves what fits. Returns whether the dump is done with. */
static bool save_incident(struct dump *dump, struct dump_sink_setup output)
{
	struct error refusal = { 0 };
	struct status saved;

	output.whole_only = dump->retry_delay_ms != 0;
	output.refusal = &refusal;
	if (write_dump(dump, &output)) {
		progress_get(output.progress, &saved);
		refusal = saved.error;
		dump->saved_in_part = true;
	}

	/* One that has a file does not keep later triggers from theirs. */
	if (!error_is_set(&refusal) || (dump->saved_in_part && flight_is_full(dump->flight)))
		return true;
	if (!dump->retry_delay_ms)
		progress_warn_each_time(
			dump->flight->setup->progress,
			"a triggered dump is kept in memory until the disk takes it whole: %.*s",
			(int)strcspn(refusal.message, "\n"), refusal.message);
	return false;
}

static bool save_in_state_directory(const struct dump *dump, struct dump_sink_setup output)
{
	struct destination spare = { 0 };
	struct error refusal;
	bool saved;

	output.destination = &spare;
	output.refusal = &refusal;
	saved = series_name_spare(output.series, &spare, &refusal) == 0 &&
		write_dump(dump, &output);
	credentials_clear(&spare.caller);
	return saved;
}

/* There is no later try: the whole in its place, the whole elsewhere, or else what fits. */
static bool save_for_good(const struct dump *dump, struct dump_sink_setup output)
{
	struct dump_sink_setup whole = output;
	struct error refusal;

	whole.whole_only = true;
	whole.refusal = &refusal;
	if (write_dump(dump, &whole))
		return true;

	if (save_in_state_directory(dump, whole)) {
		error_append(&refusal, "; the window is saved in the state directory instead");
		progress_fail(dump->flight->setup->progress, &refusal);
		return true;
	}

	if (dump->saved_in_part || write_dump(dump, &output))
		return true;
	dump->flight->has_unsaved = true;
	return false;
}

static struct progress *fork_result(const struct dump *dump)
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

static void retire(struct dump *dump)
{
	if (dump->number)
		carryover_forget_dump(dump->flight->setup->carry->dir_fd, dump->number);
	dump->flight->waiting_dumps--;
	free_dump(dump);
}

static void save_in_worker(void *context)
{
	struct dump *dump = context;
	struct flight *flight = dump->flight;
	struct progress *result = fork_result(dump);
	bool done = !dump->number;

	if (result && dump->number)
		done = save_incident(dump, prepare(dump, result));
	else if (result)
		write_dump(dump, (struct dump_sink_setup[]){ prepare(dump, result) });
	progress_free(result);
	if (done) {
		retire(dump);
		return;
	}

	dump->retry_delay_ms = MIN(MAX(2 * dump->retry_delay_ms, FIRST_RETRY_MS), LONGEST_RETRY_MS);
	dump->retry_at = monotonic_ms() + dump->retry_delay_ms;
	GUARD(&flight->lock);
	list_append(&flight->refused, &dump->link, dump);
}

static void submit(struct dump *dump)
{
	dump->item = (struct work_item){ .run = save_in_worker, .context = dump };
	series_submit(dump->flight->setup->series, &dump->item);
}

void flight_retry_dumps(struct flight *flight)
{
	struct list due = { 0 };
	struct dump *dump;

	pthread_mutex_lock(&flight->lock);
	while ((dump = list_first(&flight->refused)) && dump->retry_at <= monotonic_ms()) {
		list_pop(&flight->refused);
		list_append(&due, &dump->link, dump);
	}
	pthread_mutex_unlock(&flight->lock);

	while ((dump = list_pop(&due)))
		submit(dump);
}

/* Snapshot before the check, which can block on kernel locks while a flood overwrites the ring. */
static void take_snapshot(struct dump *dump)
{
	const struct mode_setup *setup = dump->flight->setup;

	dump->snapshot = window_snapshot(setup->window);
	monitor_check(setup->monitor, true);
	if (dump->snapshot)
		progress_begin_file(setup->progress, dump->snapshot->begins_at);
	dump->exact = progress_is_exact(setup->progress);
	source_complete_names(setup->source);
}

/* From here on, the next daemon writes the dump if this one does not. */
static void keep_for_successor(struct dump *dump)
{
	const struct mode_setup *setup = dump->flight->setup;
	uint32_t count = dump->snapshot->stream_count;
	struct kept_dump kept = { .exact = dump->exact && !dump->snapshot->counts->pages_dropped,
				  .extents = calloc(count, sizeof(*kept.extents)) };

	dump->number = ++dump->flight->last_number;
	memcpy(kept.trigger, dump->order.trigger, sizeof(kept.trigger));
	for (uint32_t index = 0; index < count && kept.extents; index++)
		kept.extents[index] = snapshot_extent(dump->snapshot, index);

	carryover_store_names(setup->carry->dir_fd, setup->source->names);
	if (kept.extents)
		carryover_store_dump(setup->carry->dir_fd, dump->number, &kept, count);
	free(kept.extents);
}

void flight_secure_dumps(struct flight *flight)
{
	struct list dumps;
	struct dump *dump;

	pthread_mutex_lock(&flight->lock);
	dumps = flight->reserved;
	flight->reserved = (struct list){ 0 };
	pthread_mutex_unlock(&flight->lock);

	while ((dump = list_pop(&dumps))) {
		take_snapshot(dump);
		if (dump->snapshot && dump->order.trigger[0])
			keep_for_successor(dump);
		submit(dump);
	}
}

void flight_suspend(struct flight *flight, struct ring_position *positions)
{
	const struct mode_setup *setup = flight->setup;

	carryover_store_names(setup->carry->dir_fd, setup->source->names);
	window_locate(setup->window, positions);
}

static void store_inexact(void *context)
{
	struct session_file *session_file = context;

	session_file->record.inexact = true;
	session_file_update(session_file, false, IGNORE_ERROR);
}

void flight_store_exactness(struct flight *flight)
{
	if (flight->store_inexact.run || progress_is_exact(flight->setup->progress))
		return;

	flight->store_inexact =
		(struct work_item){ .run = store_inexact, .context = flight->setup->session_file };
	series_submit(flight->setup->series, &flight->store_inexact);
}

static void save_refused_for_good(struct flight *flight)
{
	struct list unsaved = { 0 };
	struct dump *dump;

	while ((dump = list_pop(&flight->refused))) {
		struct progress *result = fork_result(dump);

		if (result && save_for_good(dump, prepare(dump, result)))
			retire(dump);
		else
			list_append(&unsaved, &dump->link, dump);
		progress_free(result);
	}
	flight->refused = unsaved;
}

bool flight_finish(struct flight *flight, const char *trigger)
{
	const struct mode_setup *setup = flight->setup;
	struct dump dump = { .flight = flight };
	struct dump_sink_setup output;
	struct status status;
	bool complete;

	text_format(dump.order.trigger, sizeof(dump.order.trigger), "%s", trigger);
	progress_get(setup->progress, &status);

	/* Where memory is short, the dumps that wait must free theirs first. */
	if (!window_fits(setup->window))
		series_stop_worker(setup->series);
	take_snapshot(&dump);
	carryover_store_names(setup->carry->dir_fd, setup->source->names);
	series_stop_worker(setup->series);
	save_refused_for_good(flight);

	/* Whoever stops a session is told of a failure. Nobody waits for these. */
	output = prepare(&dump, setup->progress);
	if (trigger[0] || status.reason == END_SHUTDOWN || !setup->monitor)
		complete = save_for_good(&dump, output);
	else
		complete = write_dump(&dump, &output);
	snapshot_free(dump.snapshot);
	return complete;
}

void flight_rescue(struct flight *flight)
{
	struct dump dump = { .flight = flight, .order.reason = END_RECOVERED };
	struct progress *result;

	take_snapshot(&dump);
	result = fork_result(&dump);
	flight->has_unsaved = !result || !save_in_state_directory(&dump, prepare(&dump, result));
	progress_free(result);
	snapshot_free(dump.snapshot);
}

bool flight_has_unsaved(const struct flight *flight)
{
	return flight && flight->has_unsaved;
}
