/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "recorder/requests.h"

#include <fcntl.h>
#include <sys/eventfd.h>

#include "base/io.h"
#include "recorder/fields-private.h"

struct requests {
	struct recorder *recorder;
	pthread_mutex_t lock;
	bool open; /* only then may other threads use the recorder's fields */
	struct marker_file marker;
	int wake_fd;
	bool check_asked;
	bool paused;
	uint64_t last_ticket;
	uint64_t rotation_ticket;
};

struct requests *requests_new(struct recorder *recorder, struct error *error)
{
	struct requests *requests = alloc_zeroed(sizeof(*requests), error);

	if (!requests)
		return NULL;

	*requests = (struct requests){ recorder, .marker.fd = -1, .wake_fd = -1 };
	pthread_mutex_init(&requests->lock, NULL);
	return requests;
}

void requests_free(struct requests *requests)
{
	if (requests)
		pthread_mutex_destroy(&requests->lock);
	free(requests);
}

int requests_open(struct requests *requests, bool paused, struct error *error)
{
	struct marker_file marker;

	requests->wake_fd = io_eventfd(error);
	if (requests->wake_fd < 0)
		return -1;
	marker_open(&marker, requests->recorder->capture.buffers[0]);

	GUARD(&requests->lock);
	requests->marker = marker;
	requests->paused = paused;
	requests->open = true;
	if (requests->check_asked)
		eventfd_write(requests->wake_fd, 1);
	return 0;
}

int requests_fd(const struct requests *requests)
{
	return requests->wake_fd;
}

struct open_requests requests_take(struct requests *requests)
{
	struct open_requests taken;
	eventfd_t count;
	GUARD(&requests->lock);

	if (requests->open)
		eventfd_read(requests->wake_fd, &count);
	taken = (struct open_requests){ requests->paused, requests->rotation_ticket,
					requests->check_asked ? monotonic_ms() : 0 };
	requests->rotation_ticket = 0;
	requests->check_asked = false;
	return taken;
}

void requests_close(struct requests *requests)
{
	GUARD(&requests->lock);

	requests->open = false;
	io_close(&requests->marker.fd);
	io_close(&requests->wake_fd);
}

int requests_open_marker(struct requests *requests, struct marker_file *file, struct error *error)
{
	GUARD(&requests->lock);

	*file = requests->marker;
	if (file->fd < 0)
		return error_set(error, "session %s takes no markers now",
				 requests->recorder->setup.name);

	file->fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
	return file->fd < 0 ? error_errno(error, "cannot mark session %s",
					  requests->recorder->setup.name) :
			      0;
}

int requests_add_process_map(struct requests *requests, const char *map, struct error *error)
{
	GUARD(&requests->lock);

	return requests->open ?
		       process_maps_put(metadata_process_maps(requests->recorder->metadata), map,
					error) :
		       0;
}

void requests_ask_for_check(struct requests *requests)
{
	GUARD(&requests->lock);

	requests->check_asked = true;
	if (requests->open)
		eventfd_write(requests->wake_fd, 1);
}

static int check_started(const struct requests *requests, struct error *error)
{
	struct recorder *recorder = requests->recorder;

	if (!requests->open)
		return error_set(error, "session %s is not recording", recorder->setup.name);
	if (lifecycle_state(recorder->lifecycle) < RECORDER_RUNNING &&
	    settings_action(recorder->settings) == ACTION_START)
		return error_set(error, "session %s is still waiting for its trigger",
				 recorder->setup.name);
	return 0;
}

int requests_pause(struct requests *requests, bool paused, struct error *error)
{
	GUARD(&requests->lock);

	if (check_started(requests, error) < 0)
		return -1;
	if (requests->recorder->settings->adopt)
		return error_usage(error,
				   "an adopted buffer is never turned off, so it cannot be paused");
	if (requests->recorder->capture.holdings->latency)
		return error_usage(
			error,
			"a latency tracer measures even while it is off, so it cannot be paused");

	requests->paused = paused;
	eventfd_write(requests->wake_fd, 1);
	return 0;
}

static int post_save(struct requests *requests, const struct dump_request *request,
		     struct error *error)
{
	const struct file_order order = { .reason = END_DUMP, .ticket = requests->last_ticket + 1 };
	struct recorder *recorder = requests->recorder;

	if (check_started(requests, error) < 0)
		return -1;
	if (recorder->capture.holdings->latency)
		return error_usage(error, "a latency tracer's file cannot be rotated");
	if (recorder->settings->single_file && !(request && request->output))
		return error_usage(
			error, "session %s records to standard output, which takes only one file",
			recorder->setup.name);

	if (!recorder->flight) {
		requests->rotation_ticket = order.ticket;
		return 0;
	}
	if (flight_check_room(recorder->flight, error) < 0)
		return -1;
	return flight_reserve_dump(recorder->flight, &order, request, error);
}

uint64_t requests_save(struct requests *requests, const struct dump_request *request,
		       struct error *error)
{
	GUARD(&requests->lock);

	if (post_save(requests, request, error) < 0)
		return 0;

	eventfd_write(requests->wake_fd, 1);
	return ++requests->last_ticket;
}

void requests_measure(struct requests *requests)
{
	GUARD(&requests->lock);

	if (requests->open && requests->recorder->flight)
		window_measure(requests->recorder->window, requests->recorder->progress);
}
