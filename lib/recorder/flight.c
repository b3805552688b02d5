/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "recorder/flight.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>

#include "base/io.h"
#include "base/text.h"
#include "output/file-sink.h"
#include "output/pump.h"

/* Each waiting dump can hold a window's worth of memory while the disk is stuck. */
#define MOST_WAITING_DUMPS 3

struct flight {
	const struct mode_setup *setup;
	atomic_uint waiting_dumps;
	pthread_mutex_t lock;
	struct list reserved;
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
};

struct flight *flight_new(const struct mode_setup *setup, struct error *error)
{
	struct flight *flight = alloc_zeroed(sizeof(*flight), error);

	if (!flight)
		return NULL;

	flight->setup = setup;
	pthread_mutex_init(&flight->lock, NULL);
	account_commit(setup->account, source_memory(setup->source), window_size(setup->window));
	return flight;
}

void flight_free(struct flight *flight)
{
	if (flight)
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

static void free_dump(struct dump *dump)
{
	snapshot_free(dump->snapshot);
	io_close(&dump->destination.dir_fd);
	credentials_clear(&dump->destination.caller);
	free(dump);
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
	struct dump *dump = alloc_zeroed(sizeof(*dump), error);
	int result;

	if (!dump)
		return -1;

	*dump = (struct dump){ .flight = flight, .order = *order, .destination.dir_fd = -1 };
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

static bool save(const struct dump *dump, struct progress *result)
{
	const struct mode_setup *setup = dump->flight->setup;

	metadata_refresh(setup->metadata, true);
	if (dump->snapshot) {
		forget_dead_tasks(setup, dump->snapshot);
		metadata_begin_file(setup->metadata, dump->snapshot->begins_at);
	}

	if (dump->snapshot && dump->last_ms &&
	    !snapshot_keep_last(dump->snapshot, metadata_layout(setup->metadata), dump->last_ms))
		progress_warn(
			result,
			"--last needs a clock that counts nanoseconds, so this is the whole window");
	return flight_save_snapshot(setup, setup->metadata, dump->snapshot, &dump->order,
				    &dump->destination, result);
}

bool flight_save_snapshot(const struct mode_setup *setup, struct metadata *metadata,
			  const struct snapshot *snapshot, const struct file_order *order,
			  const struct destination *destination, struct progress *result)
{
	struct error error;
	struct sink *sink =
		snapshot ? dump_sink_new(setup->series, order, destination, result, &error) : NULL;

	if (sink)
		return pump_snapshot(sink, metadata, snapshot, order->trigger, result);

	error_no_memory(&error);
	progress_set_file(result, "", 0);
	progress_fail(result, &error);
	series_publish_other(setup->series, NULL, result, order->ticket);
	return false;
}

static void save_in_worker(void *context)
{
	struct dump *dump = context;
	struct flight *flight = dump->flight;
	struct error error;
	struct progress *result = progress_fork(flight->setup->progress, &dump->order, &error);

	if (result) {
		progress_set_exact(result, dump->exact);
		save(dump, result);
	} else {
		progress_warn(flight->setup->progress, "a dump was not saved: %s", error.message);
	}

	progress_free(result);
	flight->waiting_dumps--;
	free_dump(dump);
#ifdef __GLIBC__
	/* Freed pages lie among those that are kept, and would stay resident. */
	malloc_trim(0);
#endif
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
		dump->item = (struct work_item){ .run = save_in_worker, .context = dump };
		series_submit(flight->setup->series, &dump->item);
	}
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

bool flight_finish(struct flight *flight, const char *trigger)
{
	struct dump dump = { .flight = flight };
	bool complete;

	text_format(dump.order.trigger, sizeof(dump.order.trigger), "%s", trigger);

	/* Where memory is short, the dumps that wait must free theirs first. */
	if (!window_fits(flight->setup->window))
		series_stop_worker(flight->setup->series);
	take_snapshot(&dump);
	series_stop_worker(flight->setup->series);

	complete = save(&dump, flight->setup->progress);
	snapshot_free(dump.snapshot);
	return complete;
}
