/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/history-drain.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/io.h"
#include "base/scheduling.h"
#include "base/thread.h"

/* Rings that wake nobody, such as those of CPUs that have come online, are read this often. */
#define SWEEP_INTERVAL_MS 1000

/* A ring stays readable while there is no memory for its pages. */
#define REST_MS 10

/* With --poll, a ring is read when it is this full. */
#define POLLED_FILL_PERCENT 10

struct history_drain {
	pthread_t thread;
	struct window *window;
	const struct rings *rings;
	const struct settings *settings;
	struct progress *progress;
	bool has_warned;
	struct pollfd polled[]; /* the request to stop, and then each ring */
};

static void watch_rings(struct history_drain *drain)
{
	for (uint32_t index = 0; index < drain->rings->count; index++)
		drain->polled[1 + index] =
			(struct pollfd){ drain->rings->all[index].data_fd, POLLIN, 0 };
}

static void log_first_shortfall(struct history_drain *drain)
{
	struct notice notice = { .kind = NOTICE_WARNING };
	bool is_short = status_describe_shortfall(progress_lock(drain->progress), notice.text,
						  sizeof(notice.text));

	progress_unlock(drain->progress);
	if (is_short && !drain->has_warned)
		progress_post(drain->progress, &notice);
	drain->has_warned |= is_short;
}

static void drain_all_rings(struct history_drain *drain)
{
	for (uint32_t index = 0; index < drain->rings->count; index++)
		window_drain_ring(drain->window, index);
}

static void sweep(struct history_drain *drain)
{
	drain_all_rings(drain);
	window_age(drain->window);
	window_measure(drain->window, drain->progress);
	log_first_shortfall(drain);
	watch_rings(drain);
}

static void drain_ready_rings(struct history_drain *drain)
{
	bool was_ready = false, has_read = false;

	for (uint32_t index = 0; index < drain->rings->count; index++) {
		struct pollfd *polled = &drain->polled[1 + index];

		if (polled->revents & POLLERR) {
			polled->fd = -1;
		} else if (polled->revents) {
			was_ready = true;
			has_read |= window_drain_ring(drain->window, index);
		}
	}
	if (was_ready && !has_read)
		sleep_ms(REST_MS);
}

/* Waiting for a ring would have the traced CPU send an interrupt. Looking at it does not. */
static void drain_filled_rings(struct history_drain *drain)
{
	for (uint32_t index = 0; index < drain->rings->count; index++) {
		const struct ring *ring = &drain->rings->all[index];
		struct ring_stats stats;

		if (ring_get_stats(ring, &stats) == 0 &&
		    ring_fill_percent(ring, &stats) >= POLLED_FILL_PERCENT)
			window_drain_ring(drain->window, index);
	}
}

/* At a real-time priority, compressing would itself stall other tasks, so that is no default. */
static void *run(void *argument)
{
	struct history_drain *drain = argument;
	uint64_t interval_ms = round_up((uint64_t)drain->settings->poll_interval_us, 1000) / 1000;
	uint64_t next_sweep = monotonic_ms() + SWEEP_INTERVAL_MS;

	thread_set_counted(false);
	if (drain->settings->priority == PRIORITY_DEFAULT)
		scheduling_hurry();

	while (!drain->polled[0].revents) {
		uint64_t deadline = interval_ms ? monotonic_ms() + interval_ms : next_sweep;

		if (poll(drain->polled, interval_ms ? 1 : 1 + drain->rings->count,
			 timeout_until(MIN(deadline, next_sweep))) < 0)
			sleep_ms(REST_MS);
		else if (interval_ms)
			drain_filled_rings(drain);
		else
			drain_ready_rings(drain);

		if (monotonic_ms() >= next_sweep) {
			sweep(drain);
			next_sweep = monotonic_ms() + SWEEP_INTERVAL_MS;
		}
	}

	/* In a handover, the rings must hold all that comes until the next daemon reads them. */
	drain_all_rings(drain);
	return NULL;
}

/* The new thread inherits the priority. */
static int start_thread(struct history_drain *drain, struct error *error)
{
	int64_t priority = MAX(drain->settings->priority, 0);
	int result;

	if (priority && scheduling_set_priority(priority, error) < 0)
		return -1;

	result = thread_start(&drain->thread, "flyrec-history", run, drain, error);
	if (priority)
		scheduling_set_priority(0, IGNORE_ERROR);
	return result;
}

struct history_drain *history_drain_start(struct window *window, const struct capture *capture,
					  const struct settings *settings, struct error *error)
{
	struct history_drain *drain = alloc_zeroed(
		sizeof(*drain) + (1 + capture->rings.count) * sizeof(*drain->polled), error);

	if (!drain)
		return NULL;

	*drain = (struct history_drain){ .window = window,
					 .rings = &capture->rings,
					 .settings = settings,
					 .progress = capture->progress };
	drain->polled[0] = (struct pollfd){ eventfd(0, EFD_CLOEXEC), POLLIN, 0 };
	watch_rings(drain);
	if (drain->polled[0].fd < 0)
		error_errno(error, "cannot make an eventfd");
	else if (start_thread(drain, error) == 0)
		return drain;

	io_close(&drain->polled[0].fd);
	free(drain);
	return NULL;
}

void history_drain_stop(struct history_drain *drain)
{
	if (!drain)
		return;

	eventfd_write(drain->polled[0].fd, 1);
	pthread_join(drain->thread, NULL);
	io_close(&drain->polled[0].fd);
	free(drain);
}
