/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/drain.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <time.h>

#include "base/io.h"
#include "base/scheduling.h"
#include "base/thread.h"
#include "capture/lanes.h"
#include "capture/page-mover.h"

#define SAMPLE_INTERVAL_MS 250
#define QUIET_SAMPLE_INTERVAL_MS 1000
#define REST_MS 10
#define LAST_PASSES 10

struct drain {
	struct drain_setup setup;
	pthread_t thread;
	uint32_t ring_count;
	struct counters counters;
	struct pollfd *polled; /* each ring, and then wake_fd */
	uint64_t *rest_until;  /* for each ring: until then it is not polled; or 0 */
	struct page_mover *mover;
	int wake_fd;

	pthread_mutex_t lock; /* for these three */
	bool stopping;
	bool rotating;
	struct file_order asked;

	atomic_bool suspending;
	uint64_t file_began;
	uint64_t file_count;
	uint64_t swept_at;
	atomic_size_t rotate_pages;
	struct lanes lanes;
	struct checkpoint *last_checkpoint; /* made at the start, so that a stop needs no memory */
	bool busy;			    /* a ring has filled pages since the last sample */
	uint64_t next_sample;
};

static void watch_ring(struct drain *drain, uint32_t index)
{
	if (!drain->setup.poll_interval_us)
		drain->polled[index].fd = drain->setup.rings->all[index].data_fd;
}

static uint64_t size_on_disk(const struct drain *drain)
{
	return queue_size_on_disk(drain->setup.queue, drain->counters.file_bytes,
				  lanes_held(&drain->lanes));
}

/* A ring that is watched wakes the drain by itself, once it has something to show. */
static bool is_quiet(const struct drain *drain)
{
	for (uint32_t index = 0; index < drain->ring_count; index++)
		if (drain->polled[index].fd < 0)
			return false;
	return !drain->busy;
}

static void sample(struct drain *drain)
{
	struct error error = { 0 };

	drain->next_sample =
		monotonic_ms() + (is_quiet(drain) ? QUIET_SAMPLE_INTERVAL_MS : SAMPLE_INTERVAL_MS);
	drain->busy = false;
	drain->counters.file_bytes_on_disk = size_on_disk(drain);
	if (counters_sample(&drain->counters, &error) < 0) {
		page_mover_fail(drain->mover, &error);
		progress_lose_count(drain->setup.progress);
	}

	/* A CPU that had no ring may have come online. */
	for (uint32_t index = 0; index < drain->ring_count; index++)
		if (drain->counters.per_ring[index].latest.waiting && !drain->rest_until[index])
			watch_ring(drain, index);
}

/* While the disk is stuck and the queue is full, the counts of lost events still move. */
static struct batch *batch_with_room(void *context, uint32_t index)
{
	struct drain *drain = context;
	struct batch *batch;

	while (!(batch = lanes_batch(&drain->lanes, index, drain->next_sample))) {
		drain->busy = true;
		sample(drain);
	}
	return batch;
}

static struct checkpoint *new_checkpoint(const struct drain *drain)
{
	return calloc(1, sizeof(struct checkpoint) + drain->ring_count * sizeof(struct tally));
}

/* Get a batch first, so that no wait can come between the sample and the checkpoint. */
static void sample_for_checkpoint(struct drain *drain)
{
	lanes_merge(&drain->lanes);
	batch_with_room(drain, 0);
	sample(drain);
}

static void send_checkpoint(struct drain *drain, struct checkpoint *checkpoint)
{
	bool is_boundary = checkpoint->order.reason != END_NONE;

	checkpoint->cut_at = monotonic_ms();
	if (drain->setup.tasks)
		tasks_collect(drain->setup.tasks);
	for (uint32_t index = 0; index < drain->ring_count; index++)
		checkpoint->tallies[index] = drain->counters.per_ring[index].tally;
	checkpoint->time = drain->swept_at;
	checkpoint->pages_dropped = page_mover_has_failed(drain->mover);
	lanes_submit_checkpoint(&drain->lanes, checkpoint);

	if (is_boundary) {
		counters_begin_file(&drain->counters);
		drain->file_began = monotonic_ms();
		drain->file_count++;
		drain->next_sample = 0;
	}
}

static uint64_t rotate_size(const struct drain *drain)
{
	return (uint64_t)drain->rotate_pages * drain->setup.layout.size;
}

/* Returns the bytes left before --rotate-size. Rotates a full file if the ring has more events. */
static uint64_t room_in_file(void *context, uint32_t index)
{
	struct drain *drain = context;
	uint64_t most = round_down(rotate_size(drain) + drain->setup.rotate_slack,
				   drain->setup.layout.size);
	struct checkpoint *boundary;
	struct ring_stats stats;
	uint64_t room;

	if (!drain->setup.rotate_size)
		return UINT64_MAX;

	room = queue_pages_for(drain->setup.queue, subtract_or_zero(most, size_on_disk(drain)));
	if (room)
		return room;
	if (ring_get_stats(&drain->setup.rings->all[index], &stats) == 0 && !stats.waiting)
		return 0;

	boundary = new_checkpoint(drain);
	if (boundary) {
		boundary->order.reason = END_ROTATE_SIZE;
		sample_for_checkpoint(drain);
		send_checkpoint(drain, boundary);
	}

	return most;
}

/* Empties all rings once. Returns whether events are still waiting. */
static bool sweep(struct drain *drain)
{
	uint64_t now = monotonic_ms();
	bool waiting = false;

	/* Another reader shows only if the drain has taken no page between two samples. */
	if (is_quiet(drain))
		sample(drain);

	lanes_merge(&drain->lanes);
	for (uint32_t index = 0; index < drain->ring_count; index++)
		page_mover_move_all(drain->mover, index);

	drain->swept_at = now;
	sample_for_checkpoint(drain);
	for (uint32_t index = 0; index < drain->ring_count; index++)
		waiting |= drain->counters.per_ring[index].tally.waiting > 0;
	return waiting;
}

/* Returns false if out of memory. With an @order, the checkpoint also ends the file. */
static bool make_checkpoint(struct drain *drain, const struct file_order *order)
{
	struct checkpoint *checkpoint = new_checkpoint(drain);
	uint64_t file = drain->file_count;

	if (!checkpoint)
		return false;

	sweep(drain);
	if (order && (order->reason != END_ROTATE_SIZE || drain->file_count == file))
		checkpoint->order = *order;
	send_checkpoint(drain, checkpoint);
	return true;
}

static uint64_t rotation_time(const struct drain *drain)
{
	return drain->setup.rotate_time_ms ? drain->file_began + drain->setup.rotate_time_ms :
					     UINT64_MAX;
}

/* Returns whether the drain is to stop. */
static bool rotate_if_due(struct drain *drain)
{
	struct file_order order;
	bool stopping;

	pthread_mutex_lock(&drain->lock);
	order = drain->asked;
	drain->asked = (struct file_order){ 0 };
	drain->rotating = order.reason != END_NONE;
	stopping = drain->stopping;
	pthread_mutex_unlock(&drain->lock);

	if (!order.reason && !stopping && drain->setup.rotate_size &&
	    size_on_disk(drain) >= rotate_size(drain))
		order.reason = END_ROTATE_SIZE;
	if (!order.reason && !stopping && monotonic_ms() >= rotation_time(drain))
		order.reason = END_ROTATE_TIME;
	if (!order.reason)
		return stopping;

	if (!make_checkpoint(drain, &order))
		drain_rotate(drain, &order);

	pthread_mutex_lock(&drain->lock);
	drain->rotating = false;
	pthread_mutex_unlock(&drain->lock);
	return stopping;
}

/*
 * Early Linux 5.10 reports a ring readable at its first event. The page is left to fill, and the
 * ring is not polled for REST_MS, so that the drain neither spins nor holds up the other CPUs.
 */
static void serve_ring(struct drain *drain, uint32_t index, uint64_t now)
{
	drain->busy = true;
	drain->next_sample = MIN(drain->next_sample, now + SAMPLE_INTERVAL_MS);
	if (page_mover_move_full(drain->mover, index) || drain->rest_until[index] ||
	    page_mover_unblock(drain->mover, index))
		return;

	drain->rest_until[index] = now + REST_MS;
	drain->polled[index].fd = -1;
}

/* The bytes that may stay in batches that are not full. */
static uint64_t most_to_hold(const struct drain *drain)
{
	/* While the sink is behind, nearly empty batches would use the queue up. */
	if (monotonic_ms() >= drain->next_sample && !queue_has_checkpoint(drain->setup.queue))
		return 0;

	/* How much of a file pages take is only known once they are compressed. */
	if (drain->setup.rotate_size && !queue_backlog_percent(drain->setup.queue))
		return rotate_size(drain) / 8;
	return UINT64_MAX;
}

/* Returns the earliest time at which a resting ring must be polled again. */
static uint64_t serve_ready_rings(struct drain *drain)
{
	uint64_t now = monotonic_ms(), next = UINT64_MAX;
	bool woken = false;

	/* Serve all of a few rings when one is ready, so that they come to share wake-ups. */
	for (uint32_t index = 0; index < drain->ring_count; index++)
		woken |= drain->polled[index].revents & POLLIN;

	for (uint32_t index = 0; index < drain->ring_count; index++) {
		uint64_t *rest_until = &drain->rest_until[index];
		struct pollfd *polled = &drain->polled[index];

		if (*rest_until && now >= *rest_until) {
			*rest_until = 0;
			watch_ring(drain, index);
		}

		if (polled->revents & POLLERR)
			polled->fd = -1;
		else if (polled->revents || drain->setup.poll_interval_us)
			serve_ring(drain, index, now);
		else if (woken && !drain->lanes.shared && !*rest_until)
			page_mover_move_full(drain->mover, index);
		if (*rest_until && !drain->setup.poll_interval_us)
			next = MIN(next, *rest_until);
	}

	lanes_submit_over(&drain->lanes, most_to_hold(drain));
	return next;
}

/* Waiting on a ring makes its CPU raise an interrupt, so with --poll only wake_fd is watched. */
static int wait_for_rings(struct drain *drain, uint64_t deadline)
{
	uint64_t wait_us = (uint64_t)timeout_until(deadline) * 1000;
	struct timespec timeout;

	if (drain->setup.poll_interval_us)
		wait_us = MIN(wait_us, drain->setup.poll_interval_us);

	timeout =
		(struct timespec){ (time_t)(wait_us / 1000000), (long)(wait_us % 1000000) * 1000 };
	return ppoll(drain->polled, drain->ring_count + 1, &timeout, NULL);
}

static void stream_until_stopped(struct drain *drain)
{
	uint64_t next_checkpoint = monotonic_ms() + drain->setup.sync_interval_ms;
	uint64_t rest_until = UINT64_MAX;
	eventfd_t count;

	while (!rotate_if_due(drain)) {
		uint64_t now = monotonic_ms();

		if (now >= next_checkpoint && queue_has_checkpoint(drain->setup.queue)) {
			next_checkpoint = now + MIN(drain->setup.sync_interval_ms, 100);
		} else if (now >= next_checkpoint) {
			make_checkpoint(drain, NULL);
			next_checkpoint = now + drain->setup.sync_interval_ms;
		}
		if (now >= drain->next_sample)
			sample(drain);

		if (wait_for_rings(drain, MIN(MIN(next_checkpoint, drain->next_sample),
					      MIN(rotation_time(drain), rest_until))) >= 0)
			rest_until = serve_ready_rings(drain);
		else
			sleep_ms(REST_MS);
		if (drain->polled[drain->ring_count].revents)
			eventfd_read(drain->wake_fd, &count);
	}
}

static void *run(void *argument)
{
	struct drain *drain = argument;

	/* This thread wakes on a timer, so its CPU time does not show that the disk works. */
	thread_set_counted(false);

	/* The drain must run before a ring wraps. A refused priority only risks losses. */
	if (drain->setup.urgent)
		scheduling_set_priority(1, IGNORE_ERROR);
	/* Before any page moves, so that another reader between two daemons shows. */
	if (drain->setup.positions)
		sample(drain);
	stream_until_stopped(drain);

	/* An event that had begun when tracing went off is committed a moment later. */
	for (int pass = 0; sweep(drain) && !drain->suspending && pass < LAST_PASSES; pass++)
		sleep_ms(1);
	for (uint32_t index = 0; index < drain->ring_count && drain->suspending; index++)
		drain->counters.per_ring[index].tally.waiting = 0;

	drain->last_checkpoint->last = true;
	send_checkpoint(drain, drain->last_checkpoint);
	drain->last_checkpoint = NULL;
	return NULL;
}

static void free_drain(struct drain *drain)
{
	pthread_mutex_destroy(&drain->lock);
	io_close(&drain->wake_fd);
	page_mover_free(drain->mover);
	counters_clear(&drain->counters);
	free(drain->polled);
	free(drain->rest_until);
	free(drain->last_checkpoint);
	free(drain);
}

static int set_up(struct drain *drain, struct error *error)
{
	uint32_t count = drain->setup.rings->count;

	mutex_init_inheriting(&drain->lock);
	drain->wake_fd = io_eventfd(error);
	if (drain->wake_fd < 0)
		return -1;

	drain->ring_count = count;
	lanes_init(&drain->lanes, drain->setup.queue, count, drain->setup.layout.size);
	drain->polled = calloc(count + 1, sizeof(*drain->polled));
	drain->rest_until = calloc(count, sizeof(*drain->rest_until));
	drain->last_checkpoint = new_checkpoint(drain);
	if (!drain->polled || !drain->rest_until || !drain->last_checkpoint)
		return error_no_memory(error);

	if (counters_init(&drain->counters, drain->setup.rings, drain->setup.progress,
			  drain->setup.coverage, error) < 0)
		return -1;
	drain->mover =
		page_mover_new(&drain->counters, drain->setup.layout, drain->setup.copies,
			       (struct page_target){ room_in_file, batch_with_room, drain }, error);
	if (!drain->mover)
		return -1;

	for (uint32_t index = 0; index < count; index++) {
		drain->polled[index] = (struct pollfd){ -1, POLLIN, 0 };
		watch_ring(drain, index);
		if (drain->setup.positions)
			counters_resume(&drain->counters, index, drain->setup.positions[index],
					drain->setup.in_earlier_files[index]);
	}
	drain->polled[count] = (struct pollfd){ drain->wake_fd, POLLIN, 0 };
	drain->swept_at = monotonic_ms();
	drain->file_began = drain->setup.file_began ? drain->setup.file_began : drain->swept_at;
	drain_set_rotate_size(drain, drain->setup.rotate_size);
	return thread_start(&drain->thread, "flyrec-drain", run, drain, error);
}

struct drain *drain_start(const struct drain_setup *setup, struct error *error)
{
	struct drain *drain = alloc_zeroed(sizeof(*drain), error);

	if (!drain)
		return NULL;

	drain->setup = *setup;
	if (set_up(drain, error) < 0) {
		free_drain(drain);
		return NULL;
	}

	return drain;
}

void drain_rotate(struct drain *drain, const struct file_order *order)
{
	uint64_t ticket;

	pthread_mutex_lock(&drain->lock);
	ticket = MAX(drain->asked.ticket, order->ticket);
	if (!drain->asked.trigger.text[0])
		drain->asked = *order;
	drain->asked.ticket = ticket;
	pthread_mutex_unlock(&drain->lock);
	eventfd_write(drain->wake_fd, 1);
}

void drain_set_rotate_size(struct drain *drain, uint64_t size)
{
	drain->rotate_pages = (size_t)MIN(MAX(size / drain->setup.layout.size, 1), SIZE_MAX);
}

bool drain_is_rotating(struct drain *drain)
{
	GUARD(&drain->lock);

	return drain->rotating || drain->asked.reason;
}

static void join(struct drain *drain)
{
	pthread_mutex_lock(&drain->lock);
	drain->stopping = true;
	pthread_mutex_unlock(&drain->lock);
	eventfd_write(drain->wake_fd, 1);
	pthread_join(drain->thread, NULL);
}

void drain_stop(struct drain *drain)
{
	if (!drain)
		return;

	join(drain);
	free_drain(drain);
}

uint64_t drain_suspend(struct drain *drain, struct ring_position *positions)
{
	uint64_t file_began;

	drain->suspending = true;
	join(drain);
	for (uint32_t index = 0; index < drain->ring_count; index++)
		positions[index] = counters_locate(&drain->counters, index);

	file_began = drain->file_began;
	free_drain(drain);
	return file_began;
}
