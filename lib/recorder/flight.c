/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "recorder/flight.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "format/app-firing.h"
#include "recorder/resume-store.h"
#include "recorder/flight-private.h"

/* Each waiting dump can hold a window's worth of memory while the disk is stuck. */
#define MOST_WAITING_DUMPS RESUME_DIR_DUMPS

#define FIRST_RETRY_MS 1000
#define LONGEST_RETRY_MS 60000

static void free_dump(struct dump *dump)
{
	free(dump->kept.extents);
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

/* Notes what the next daemon needs to write the dump, if this one does not. */
static void list_incident(struct dump *dump, uint64_t number)
{
	uint32_t count = dump->snapshot->stream_count;
	struct kept_dump *kept = &dump->kept;

	dump->number = number;
	kept->trigger = dump->order.trigger;
	kept->exact = dump->exact && !dump->snapshot->counts->pages_dropped;
	kept->extents = calloc(count, sizeof(*kept->extents));
	for (uint32_t index = 0; index < count && kept->extents; index++)
		kept->extents[index] = snapshot_extent(dump->snapshot, index);

	GUARD(&dump->flight->lock);
	list_append(&dump->flight->incidents, &dump->incident_link, dump);
}

static int load_dumps(struct flight *flight, struct error *error)
{
	struct recorder *recorder = flight->recorder;
	uint32_t count = recorder->capture.rings.count;
	struct kept_dump kept = { .extents = alloc_zeroed(count * sizeof(*kept.extents), error) };
	int result = kept.extents ? 0 : -1;

	while (result == 0 && resume_dir_load_next_dump(recorder->store.dir_fd,
							&flight->last_number, &kept, count)) {
		struct dump *dump =
			new_dump(flight, &(struct file_order){ .reason = END_TRIGGER }, error);

		if (!dump) {
			result = -1;
			break;
		}

		dump->order.trigger = kept.trigger;
		dump->exact = kept.exact;
		dump->snapshot = window_find_snapshot(recorder->window, kept.extents);
		flight->waiting_dumps++;
		list_append(&flight->refused, &dump->link, dump);
		if (dump->snapshot)
			list_incident(dump, flight->last_number);
		else
			result = error_no_memory(error);
	}

	free(kept.extents);
	return result;
}

/* An `extract` ends at once, and so needs no room for later dumps. */
static void plan_reserve(const struct flight *flight)
{
	struct recorder *recorder = flight->recorder;

	if (!recorder->settings->extract)
		window_plan_reserve(recorder->window, recorder->settings->trigger_delay_ms != 0,
				    flight->waiting_dumps != 0);
}

struct flight *flight_new(struct recorder *recorder, struct error *error)
{
	struct flight *flight = alloc_zeroed(sizeof(*flight), error);

	if (!flight)
		return NULL;

	flight->recorder = recorder;
	flight->began = monotonic_ms();
	pthread_mutex_init(&flight->lock, NULL);
	account_commit(&recorder->account, capture_memory(&recorder->capture),
		       window_size(recorder->window));
	if (load_dumps(flight, error) < 0) {
		flight_free(flight);
		return NULL;
	}

	resume_dir_load_names(recorder->store.dir_fd, recorder->capture.names);
	window_begin(recorder->window, resume_store_positions(recorder), recorder->resume.pinned);
	plan_reserve(flight);
	return flight;
}

void flight_free(struct flight *flight)
{
	struct dump *dump;

	if (!flight)
		return;

	window_freeze(flight->recorder->window);
	while ((dump = list_pop(&flight->refused)))
		free_dump(dump);
	pthread_mutex_destroy(&flight->lock);
	free(flight);
}

bool flight_is_full(const struct flight *flight)
{
	return flight->waiting_dumps >= MOST_WAITING_DUMPS;
}

bool flight_takes_trigger(struct flight *flight, const char *trigger)
{
	struct app_firing firing;
	GUARD(&flight->lock);

	if (!app_firing_parse(trigger, &firing))
		return !flight_is_full(flight);

	for (struct dump *dump = list_first(&flight->incidents); dump;
	     dump = list_next(&dump->incident_link))
		if (app_firing_is_by(dump->order.trigger.text, firing.uid))
			return false;
	return flight->waiting_dumps + 1 < MOST_WAITING_DUMPS;
}

static int refuse_if_full(const struct flight *flight, struct error *error)
{
	if (!flight_is_full(flight))
		return 0;
	return error_with_code(error, EUSERS,
			       "%d dumps of session %s are waiting for the disk already",
			       MOST_WAITING_DUMPS, flight->recorder->setup.name);
}

int flight_check_room(const struct flight *flight, struct error *error)
{
	if (refuse_if_full(flight, error) < 0)
		return -1;
	if (!flight->waiting_dumps || window_fits(flight->recorder->window))
		return 0;

	return error_with_code(
		error, EUSERS,
		"dumps of session %s are waiting for the disk, and one more would pass max-buffer-memory",
		flight->recorder->setup.name);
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
	dump->asked_at = monotonic_ms();
	dump->order.temporary = request && request->temporary;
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

static void retire(struct dump *dump)
{
	if (dump->number) {
		GUARD(&dump->flight->lock);

		list_remove(&dump->flight->incidents, &dump->incident_link);
		resume_dir_forget_dump(dump->flight->recorder->store.dir_fd, dump->number);
	}
	dump->flight->waiting_dumps--;
	free_dump(dump);
}

static void save_in_worker(void *context)
{
	struct dump *dump = context;
	struct flight *flight = dump->flight;
	struct progress *result = dump_fork_result(dump);
	bool done = !dump->number;

	if (result) {
		struct dump_target target = dump_prepare(dump, result);

		if (dump->number)
			done = dump_save_incident(dump, target);
		else
			dump_write(dump, &target);
	}
	progress_free(result);
	if (done) {
		retire(dump);
		return;
	}

	dump->retry_delay_ms = backoff_next(dump->retry_delay_ms, FIRST_RETRY_MS, LONGEST_RETRY_MS);
	dump->retry_at = monotonic_ms() + dump->retry_delay_ms;
	GUARD(&flight->lock);
	list_append(&flight->refused, &dump->link, dump);
}

static void submit(struct dump *dump)
{
	dump->item = (struct work_item){ .run = save_in_worker, .context = dump };
	output_submit(dump->flight->recorder->output, &dump->item);
}

static int store_incident(const struct dump *dump)
{
	struct recorder *recorder = dump->flight->recorder;

	errno = ENOMEM;
	if (!dump->kept.extents)
		return -1;
	return resume_dir_store_dump(recorder->store.dir_fd, dump->number, &dump->kept,
				     recorder->capture.rings.count);
}

/* Stores the triggered dumps that shared memory lacks: new ones, refused ones, or deleted ones. */
static void store_incidents(struct flight *flight)
{
	struct recorder *recorder = flight->recorder;
	unsigned int generation = recorder->store.generation;
	bool has_new = false;
	int failure = 0;

	pthread_mutex_lock(&flight->lock);
	for (struct dump *dump = list_first(&flight->incidents); dump;
	     dump = list_next(&dump->incident_link)) {
		if (dump->is_stored && flight->generation == generation)
			continue;

		dump->is_stored = store_incident(dump) == 0;
		has_new |= dump->is_stored;
		if (!dump->is_stored)
			failure = errno;
	}
	flight->generation = generation;
	pthread_mutex_unlock(&flight->lock);

	if (failure)
		progress_warn(recorder->progress,
			      "a triggered dump cannot be stored in " RESUME_DIR_PARENT
			      ", and is lost if flyrecd ends before the dump is saved: %s",
			      strerror(failure == EBADF ? ENOENT : failure));
	if (has_new && resume_dir_store_names(recorder->store.dir_fd, recorder->capture.names) < 0)
		progress_warn(recorder->progress,
			      "task names cannot be stored in " RESUME_DIR_PARENT
			      ", so a dump that outlives flyrecd may lack some: %s",
			      strerror(errno));
}

void flight_retry_dumps(struct flight *flight)
{
	struct list due = { 0 };
	struct dump *dump, *next;

	plan_reserve(flight);
	store_incidents(flight);
	pthread_mutex_lock(&flight->lock);
	for (dump = list_first(&flight->refused); dump; dump = next) {
		next = list_next(&dump->link);
		if (dump->retry_at <= monotonic_ms()) {
			list_remove(&flight->refused, &dump->link);
			list_append(&due, &dump->link, dump);
		}
	}
	pthread_mutex_unlock(&flight->lock);

	while ((dump = list_pop(&due)))
		submit(dump);
}

/* Snapshot before the check, which can block on kernel locks while a flood overwrites the ring. */
static void take_snapshot(struct dump *dump)
{
	struct recorder *recorder = dump->flight->recorder;

	dump->snapshot = window_snapshot(recorder->window, dump->order.temporary);
	monitor_check(recorder->monitor, true);
	if (dump->snapshot)
		progress_begin_file(recorder->progress, dump->snapshot->begins_at);
	dump->exact = progress_is_exact(recorder->progress);
	capture_complete_names(&recorder->capture);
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
		if (dump->snapshot && dump->order.trigger.text[0]) {
			list_incident(dump, ++flight->last_number);
			store_incidents(flight);
		}
		submit(dump);
	}
}

void flight_suspend(struct flight *flight, struct ring_position *positions)
{
	struct recorder *recorder = flight->recorder;

	store_incidents(flight);
	if (recorder->capture.tasks)
		tasks_collect(recorder->capture.tasks);
	resume_dir_store_names(recorder->store.dir_fd, recorder->capture.names);
	window_locate(recorder->window, positions);
}

static void store_inexact(void *context)
{
	struct session_file *session_file = context;

	session_file->record.inexact = true;
	session_file_update(session_file, false, IGNORE_ERROR);
}

void flight_store_exactness(struct flight *flight)
{
	if (flight->store_inexact.run || progress_is_exact(flight->recorder->progress))
		return;

	flight->store_inexact = (struct work_item){ .run = store_inexact,
						    .context = &flight->recorder->session_file };
	output_submit(flight->recorder->output, &flight->store_inexact);
}

static void save_refused_finally(struct flight *flight)
{
	struct list unsaved = { 0 };
	struct dump *dump;

	while ((dump = list_pop(&flight->refused))) {
		struct progress *result = dump_fork_result(dump);

		if (result && dump_save_finally(dump, dump_prepare(dump, result)))
			retire(dump);
		else
			list_append(&unsaved, &dump->link, dump);
		progress_free(result);
	}
	flight->refused = unsaved;
}

bool flight_finish(struct flight *flight, const struct firing *trigger)
{
	struct recorder *recorder = flight->recorder;
	struct dump dump = { .flight = flight };
	struct dump_target target;
	struct status status;
	bool complete;

	dump.order.trigger = *trigger;
	status = progress_get(recorder->progress);

	/* Where memory is short, the dumps that wait must free theirs first. */
	if (!window_fits(recorder->window))
		output_stop_worker(recorder->output);
	take_snapshot(&dump);
	resume_dir_store_names(recorder->store.dir_fd, recorder->capture.names);
	output_stop_worker(recorder->output);
	save_refused_finally(flight);

	/* Where no client would see a failure, fall back to the state directory. */
	target = dump_prepare(&dump, recorder->progress);
	if (trigger->text[0] || status.reason == END_SHUTDOWN || !recorder->monitor)
		complete = dump_save_finally(&dump, target);
	else
		complete = dump_write(&dump, &target);
	snapshot_free(dump.snapshot);
	return complete;
}

void flight_rescue(struct flight *flight)
{
	struct dump dump = { .flight = flight, .order.reason = END_RECOVERED };
	struct progress *result;

	take_snapshot(&dump);
	result = dump_fork_result(&dump);
	flight->has_unsaved =
		!result || !dump_save_in_state_directory(&dump, dump_prepare(&dump, result));
	progress_free(result);
	snapshot_free(dump.snapshot);
}

bool flight_has_unsaved(const struct flight *flight)
{
	return flight && flight->has_unsaved;
}
