/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "recorder/requests.h"

#include <fcntl.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/io.h"
#include "output/dump.h"
#include "recorder/recording.h"

void requests_init(struct requests *requests)
{
	*requests = (struct requests){ .marker.fd = -1, .wake_fd = -1 };
	pthread_mutex_init(&requests->lock, NULL);
}

void requests_clear(struct requests *requests)
{
	pthread_mutex_destroy(&requests->lock);
}

int requests_open(struct recorder *recorder, struct error *error)
{
	struct requests *requests = &recorder->requests;

	struct marker_file marker;

	requests->wake_fd = io_eventfd(error);
	if (requests->wake_fd < 0)
		return -1;

	marker_open(&marker, recorder->source.buffers[0]);
	pthread_mutex_lock(&requests->lock);
	requests->marker = marker;
	requests->open = true;
	if (requests->check_asked)
		eventfd_write(requests->wake_fd, 1);
	pthread_mutex_unlock(&requests->lock);
	return 0;
}

void requests_serve(struct recorder *recorder)
{
	struct requests *requests = &recorder->requests;
	struct list dumps;
	struct file_order rotation = { .reason = END_ROTATE };
	uint64_t now;
	struct dump *dump;
	eventfd_t count;
	bool check;

	eventfd_read(requests->wake_fd, &count);
	pthread_mutex_lock(&requests->lock);
	dumps = requests->dumps;
	requests->dumps = (struct list){ 0 };
	rotation.ticket = requests->rotation_ticket;
	requests->rotation_ticket = 0;
	check = requests->check_asked && requests->open;
	requests->check_asked = false;
	now = monotonic_ms();
	pthread_mutex_unlock(&requests->lock);

	while ((dump = list_pop(&dumps)))
		dump_secure(dump);

	/* What is mended before the boundary is the old file's loss alone. */
	if (check || (rotation.ticket && requests->open))
		recorder_check_kernel(recorder, true);
	if (rotation.ticket && recorder->drain)
		drain_rotate(recorder->drain, &rotation);
	if (check) {
		progress_hold(recorder->setup.progress)->checked_at = now;
		progress_release_and_notify(recorder->setup.progress);
	}
}

void requests_close(struct recorder *recorder)
{
	struct requests *requests = &recorder->requests;

	pthread_mutex_lock(&requests->lock);
	requests->open = false;
	io_close(&requests->marker.fd);
	pthread_mutex_unlock(&requests->lock);

	requests_serve(recorder);
	io_close(&requests->wake_fd);
}

int recorder_open_marker(struct recorder *recorder, struct marker_file *file, struct error *error)
{
	struct requests *requests = &recorder->requests;
	int result = 0;

	pthread_mutex_lock(&requests->lock);
	*file = requests->marker;
	if (file->fd < 0)
		result = error_set(error, "session %s takes no markers now", recorder->setup.name);
	else
		file->fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
	if (result == 0 && file->fd < 0)
		result = error_errno(error, "cannot mark session %s", recorder->setup.name);
	pthread_mutex_unlock(&requests->lock);
	return result;
}

void recorder_ask_for_check(struct recorder *recorder)
{
	struct requests *requests = &recorder->requests;

	pthread_mutex_lock(&requests->lock);
	requests->check_asked = true;
	if (requests->open)
		eventfd_write(requests->wake_fd, 1);
	pthread_mutex_unlock(&requests->lock);
}

/* Takes over @dump on success. Without one, it asks for a rotation. */
static uint64_t post(struct recorder *recorder, struct dump *dump, struct error *error)
{
	struct requests *requests = &recorder->requests;
	uint64_t ticket = 0;

	pthread_mutex_lock(&requests->lock);
	if (!requests->open)
		error_set(error, "session %s is not recording", recorder->setup.name);
	else if (recorder->waiting)
		error_set(error, "session %s is still waiting for its trigger",
			  recorder->setup.name);
	else if (!dump && recorder->latency)
		error_usage(error, "a latency tracer's file cannot be rotated");
	else if (recorder->setup.settings->single_file && !(dump && dump->output))
		error_usage(error,
			    "session %s records to standard output, which takes only one file",
			    recorder->setup.name);
	else if (!dump || dump_check_memory(recorder, recorder->waiting_dumps - 1, error) == 0)
		ticket = ++requests->last_ticket;

	if (ticket && dump) {
		dump->order.ticket = ticket;
		list_append(&requests->dumps, &dump->link, dump);
	} else if (ticket) {
		requests->rotation_ticket = ticket;
	}
	if (ticket)
		eventfd_write(requests->wake_fd, 1);
	pthread_mutex_unlock(&requests->lock);

	return ticket;
}

uint64_t recorder_rotate(struct recorder *recorder, struct error *error)
{
	return post(recorder, NULL, error);
}

static int address_dump(struct dump *dump, const struct dump_request *request, struct error *error)
{
	dump->output = strdup(request->output);
	if (!dump->output)
		return error_no_memory(error);

	if (request->output_dir_fd >= 0) {
		dump->output_dir_fd = fcntl(request->output_dir_fd, F_DUPFD_CLOEXEC, 0);
		if (dump->output_dir_fd < 0)
			return error_errno(error, "cannot keep the directory open");
	}

	return credentials_copy(&dump->caller, request->caller, error);
}

uint64_t recorder_dump(struct recorder *recorder, const struct dump_request *request,
		       struct error *error)
{
	struct dump *dump = dump_new(recorder, error);
	uint64_t ticket = 0;

	if (dump && (!request || address_dump(dump, request, error) == 0))
		ticket = post(recorder, dump, error);
	if (dump && !ticket)
		dump_free(dump);
	return ticket;
}

void recorder_measure(struct recorder *recorder)
{
	pthread_mutex_lock(&recorder->requests.lock);
	if (recorder->requests.open && recorder->window)
		window_measure(recorder->window, recorder->setup.progress);
	pthread_mutex_unlock(&recorder->requests.lock);
}
