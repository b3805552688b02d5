/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/drain.h"

#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "base/io.h"
#include "base/scheduling.h"
#include "base/thread.h"
#include "capture/counters.h"
#include "capture/lanes.h"
#include "kernel/attribution.h"

#define SAMPLE_INTERVAL_MS 250
#define QUIET_SAMPLE_INTERVAL_MS 1000
#define REST_MS 10
#define LAST_PASSES 10

struct ring_state {
	uint64_t rest_until; /* until then, it is not polled and its statistics are not read */
	bool partly_read;    /* the rest of a page comes next, and ends in padding */
	bool owes_mark;	     /* of the events that died in a crash */
	unsigned int markers_read; /* the ring has none of this many attributed markers left */
};

struct drain {
	struct drain_setup setup;
	pthread_t thread;
	uint32_t ring_count;
	struct counters counters;
	struct pollfd *polled; /* each ring, and then wake_fd */
	struct ring_state *states;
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
	uint8_t *page;			    /* and room for a second */
	int page_pipe[2];
	bool splice_refused;
	bool failed;
	bool busy; /* a ring has filled pages since the last sample */
	uint64_t next_sample;
};

static void fail(struct drain *drain, const struct error *error)
{
	progress_fail(drain->setup.progress, error);
	drain->failed = true;
}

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
		fail(drain, &error);
		progress_lose_count(drain->setup.progress);
	}

	/* A CPU that had no ring may have come online. */
	for (uint32_t index = 0; index < drain->ring_count; index++)
		if (drain->counters.per_ring[index].latest.waiting &&
		    !drain->states[index].rest_until)
			watch_ring(drain, index);
}

/* While the disk is stuck and the queue is full, the counts of lost events still move. */
static struct batch *batch_with_room(struct drain *drain, uint32_t index)
{
	struct batch *batch;

	while (!(batch = lanes_batch(&drain->lanes, index, drain->next_sample))) {
		drain->busy = true;
		sample(drain);
	}
	return batch;
}

static void note_pages(struct drain *drain, struct batch *batch, uint32_t index, size_t size)
{
	batch_add_run(batch, index, size);
	counters_add_pages(&drain->counters, index, size);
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
	checkpoint->pages_dropped = drain->failed;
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
static uint64_t room_in_file(struct drain *drain, uint32_t index)
{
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

static void fail_to_read(struct drain *drain)
{
	struct error error;

	error_errno(&error, RING_UNREADABLE);
	fail(drain, &error);
}

/* For each page that passes through memory. Returns false if nothing is left of it. */
static bool tidy_page(const struct drain *drain, uint8_t *page)
{
	struct page_cursor cursor;

	page_drop_padding(&drain->setup.layout, page);
	attribution_apply(&drain->setup.layout, page, drain->setup.layout.size);
	page_open(&cursor, &drain->setup.layout, page);
	return cursor.follows_loss || page_next_event(&cursor);
}

static void put_page(struct drain *drain, struct batch *batch, uint32_t index, const uint8_t *page)
{
	uint32_t size = drain->setup.layout.size;

	if (batch->bytes)
		memcpy(batch->bytes + batch->size, page, size);
	if (!batch->bytes && io_write(batch->write_fd, page, size) < 0)
		fail_to_read(drain);
	else
		note_pages(drain, batch, index, size);
}

/* Queues the drain's own page, into which @size bytes were read. */
static void queue_own_page(struct drain *drain, struct batch *batch, uint32_t index, size_t size)
{
	const struct page_layout *layout = &drain->setup.layout;
	struct ring_state *state = &drain->states[index];
	uint8_t *spill = drain->page + layout->size;
	bool spilled;

	memset(drain->page + size, 0, layout->size - size);
	if (!tidy_page(drain, drain->page))
		return;

	spilled = state->owes_mark &&
		  page_add_loss(layout, drain->page, drain->setup.rings->all[index].died, spill);
	state->owes_mark = false;
	put_page(drain, batch, index, drain->page);
	if (spilled)
		put_page(drain, batch_with_room(drain, index), index, spill);
}

/* Takes the oldest page, whole or not. Returns the bytes of records in it. */
static size_t copy_page(struct drain *drain, uint32_t index)
{
	const struct page_layout *layout = &drain->setup.layout;
	struct page_cursor cursor;
	struct batch *batch;
	ssize_t got;

	if (drain->failed || !room_in_file(drain, index))
		return 0;

	batch = batch_with_room(drain, index);
	got = ring_read(&drain->setup.rings->all[index], drain->page, layout->size);
	if (got < 0)
		fail_to_read(drain);
	if (got <= 0)
		return 0;

	page_open(&cursor, layout, drain->page);
	queue_own_page(drain, batch, index, (size_t)got);
	drain->states[index].partly_read = true;
	return cursor.end - cursor.position;
}

/* Moves the pages that are left together. Returns their size. */
static size_t tidy_pages(const struct drain *drain, uint8_t *pages, size_t size)
{
	uint32_t page_size = drain->setup.layout.size;
	size_t kept = 0;

	for (size_t at = 0; at < size; at += page_size) {
		if (!tidy_page(drain, pages + at))
			continue;
		if (kept < at)
			memcpy(pages + kept, pages + at, page_size);
		kept += page_size;
	}
	return kept;
}

/* Reads up to @count pages into a batch of memory, whole or not. Returns whether there were any. */
static bool read_pages(struct drain *drain, uint32_t index, uint64_t count)
{
	uint32_t page_size = drain->setup.layout.size;
	uint64_t room = drain->failed ? 0 : room_in_file(drain, index);
	struct batch *batch;
	ssize_t got;
	size_t size;

	if (!room)
		return false;
	if (drain->states[index].owes_mark)
		return copy_page(drain, index) > 0;

	batch = batch_with_room(drain, index);
	count = MIN(count, MIN(room, batch->capacity - batch->size) / page_size);
	got = ring_read_pages(&drain->setup.rings->all[index], batch->bytes + batch->size,
			      page_size, (size_t)count);
	if (got < 0)
		fail_to_read(drain);
	if (got <= 0)
		return false;

	size = (size_t)round_up((uint64_t)got, page_size);
	memset(batch->bytes + batch->size + got, 0, size - (size_t)got);
	size = tidy_pages(drain, batch->bytes + batch->size, size);
	if (size)
		note_pages(drain, batch, index, size);
	return true;
}

/* Older kernels' count of bytes can be anything. */
static uint64_t count_full_pages(const struct drain *drain, const struct ring *ring,
				 const struct ring_stats *stats)
{
	if (stats->waiting_bytes > 2 * ring->size)
		return 0;
	return MIN(stats->waiting_bytes / drain->setup.layout.size, stats->waiting);
}

/*
 * Unlike splice, read also takes the page that is being filled, and would chase a busy CPU with a
 * page for each event. So it goes by the ring's bytes, or failing that by its events.
 */
static bool read_full_pages(struct drain *drain, uint32_t index)
{
	const struct ring *ring = &drain->setup.rings->all[index];
	struct ring_stats stats;
	uint64_t count;

	if (ring_get_stats(ring, &stats) < 0)
		return false;

	count = count_full_pages(drain, ring, &stats);
	if (count)
		return read_pages(drain, index, count);
	return stats.waiting > ring->size / drain->setup.layout.size / 8 &&
	       read_pages(drain, index, 1);
}

/* Reads until the events that are in the ring now have left it, and at most a ringful. */
static void read_everything(struct drain *drain, uint32_t index)
{
	const struct ring *ring = &drain->setup.rings->all[index];
	const struct ring_counts *counts = &drain->counters.per_ring[index];
	uint64_t most = counts->bytes + ring->size + 2 * (uint64_t)drain->setup.layout.size, end;
	struct ring_stats stats;

	ring_get_stats(ring, &stats);
	end = stats.read + stats.overwritten + stats.waiting;
	while (read_pages(drain, index, MAX(count_full_pages(drain, ring, &stats), 1)) &&
	       counts->bytes < most && ring_get_stats(ring, &stats) == 0 &&
	       stats.read + stats.overwritten < end)
		continue;
}

/* Splicing leaves a page alone while it is being filled, which reading would not. */
static ssize_t splice_through_memory(struct drain *drain, struct batch *batch, uint32_t index)
{
	ssize_t size = ring_splice(&drain->setup.rings->all[index], drain->page_pipe[1],
				   drain->setup.layout.size);

	if (size > 0 && read(drain->page_pipe[0], drain->page, (size_t)size) != size)
		fail_to_read(drain);
	else if (size > 0)
		queue_own_page(drain, batch, index, (size_t)size);
	return size;
}

/* Copies what the ring holds now, since a marker in it may need its caller's pid. */
static void copy_past_markers(struct drain *drain, uint32_t index)
{
	const struct ring *ring = &drain->setup.rings->all[index];
	unsigned int markers = attribution_count();
	struct ring_stats stats;
	uint64_t end;

	ring_get_stats(ring, &stats);
	end = stats.read + stats.overwritten + stats.waiting;
	while (stats.waiting && stats.read + stats.overwritten < end)
		if (!copy_page(drain, index) || ring_get_stats(ring, &stats) < 0)
			return;
	drain->states[index].markers_read = markers;
}

/* Returns whether the ring may have more. */
static bool move_some_pages(struct drain *drain, uint32_t index)
{
	struct ring_state *state = &drain->states[index];
	struct batch *batch;
	uint64_t room;
	ssize_t moved;

	if (drain->setup.copies)
		return read_full_pages(drain, index);
	if (drain->splice_refused || !drain->setup.rings->all[index].splices)
		return copy_page(drain, index) > drain->setup.layout.size / 2;

	room = room_in_file(drain, index);
	if (!room)
		return false;

	/* Older kernels throw away the pages that they take and cannot fit in the pipe. */
	batch = batch_with_room(drain, index);
	room = round_down(MIN(room, batch->capacity - batch->size), drain->setup.layout.size);
	if (state->partly_read || state->owes_mark) {
		room = drain->setup.layout.size;
		moved = splice_through_memory(drain, batch, index);
	} else if (attribution_begin_splice(state->markers_read)) {
		moved = ring_splice(&drain->setup.rings->all[index], batch->write_fd, (size_t)room);
		attribution_end_splice();
		if (moved > 0)
			note_pages(drain, batch, index, (size_t)moved);
	} else {
		copy_past_markers(drain, index);
		return false;
	}
	state->partly_read &= moved <= 0;

	drain->splice_refused = moved < 0;
	return moved < 0 || (uint64_t)moved == room;
}

/* Stops after a ringful, so that one busy CPU cannot starve the others. */
static bool move_full_pages(struct drain *drain, uint32_t index)
{
	const struct ring_counts *counts = &drain->counters.per_ring[index];
	uint64_t before = counts->bytes;

	while (!drain->failed && move_some_pages(drain, index) &&
	       counts->bytes - before <= drain->setup.rings->all[index].size)
		continue;
	return counts->bytes > before;
}

/* Some kernels splice nothing after a partly read page until its rest has been read too. */
static void move_everything(struct drain *drain, uint32_t index)
{
	move_full_pages(drain, index);
	if (copy_page(drain, index) && move_full_pages(drain, index))
		copy_page(drain, index);
}

/* Empties all rings once. Returns whether events are still waiting. */
static bool sweep(struct drain *drain)
{
	uint64_t now = monotonic_ms();
	bool waiting = false;

	/* Another reader shows only between two samples that have no page of the drain's between
	 * them. */
	if (is_quiet(drain))
		sample(drain);

	lanes_merge(&drain->lanes);
	for (uint32_t index = 0; index < drain->ring_count; index++)
		(drain->setup.copies ? read_everything : move_everything)(drain, index);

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

static bool splice_has_stalled(const struct drain *drain, uint32_t index)
{
	struct ring_stats stats;

	return drain->states[index].partly_read &&
	       ring_get_stats(&drain->setup.rings->all[index], &stats) == 0 && stats.waiting &&
	       stats.waiting_bytes >= 2 * (uint64_t)drain->setup.layout.size;
}

/*
 * Early Linux 5.10 reports a ring readable at its first event. The page is left to fill, and the
 * ring is not polled for REST_MS, so that the drain neither spins nor holds up the other CPUs.
 */
static void serve_ring(struct drain *drain, uint32_t index, uint64_t now)
{
	struct ring_state *state = &drain->states[index];

	drain->busy = true;
	drain->next_sample = MIN(drain->next_sample, now + SAMPLE_INTERVAL_MS);
	if (move_full_pages(drain, index) || state->rest_until)
		return;

	if (splice_has_stalled(drain, index)) {
		copy_page(drain, index);
		if (move_full_pages(drain, index))
			return;
	}

	state->rest_until = now + REST_MS;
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

	/* A few rings are all served when one is ready, so that they come to share their wake-ups.
	 */
	for (uint32_t index = 0; index < drain->ring_count; index++)
		woken |= drain->polled[index].revents & POLLIN;

	for (uint32_t index = 0; index < drain->ring_count; index++) {
		struct ring_state *state = &drain->states[index];
		struct pollfd *polled = &drain->polled[index];

		if (state->rest_until && now >= state->rest_until) {
			state->rest_until = 0;
			watch_ring(drain, index);
		}

		if (polled->revents & POLLERR)
			polled->fd = -1;
		else if (polled->revents || drain->setup.poll_interval_us)
			serve_ring(drain, index, now);
		else if (woken && !lanes_are_shared(&drain->lanes) && !state->rest_until)
			move_full_pages(drain, index);
		if (state->rest_until && !drain->setup.poll_interval_us)
			next = MIN(next, state->rest_until);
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
	io_close(&drain->page_pipe[0]);
	io_close(&drain->page_pipe[1]);
	counters_clear(&drain->counters);
	free(drain->polled);
	free(drain->states);
	free(drain->last_checkpoint);
	free(drain->page);
	free(drain);
}

static int set_up(struct drain *drain, struct error *error)
{
	uint32_t count = drain->setup.rings->count;
	/* An earlier recorder may have left markers in the rings. */
	unsigned int markers_read = attribution_count() - rings_hold_events(drain->setup.rings);

	mutex_init_inheriting(&drain->lock);
	drain->page_pipe[0] = drain->page_pipe[1] = -1;
	drain->wake_fd = io_eventfd(error);
	if (drain->wake_fd < 0)
		return -1;
	if (!drain->setup.copies && pipe2(drain->page_pipe, O_CLOEXEC | O_NONBLOCK) < 0)
		return error_errno(error, "cannot make a pipe");

	drain->ring_count = count;
	lanes_init(&drain->lanes, drain->setup.queue, count, drain->setup.layout.size);
	drain->polled = calloc(count + 1, sizeof(*drain->polled));
	drain->states = calloc(count, sizeof(*drain->states));
	drain->last_checkpoint = new_checkpoint(drain);
	drain->page = calloc(2, drain->setup.layout.size);
	if (!drain->polled || !drain->states || !drain->last_checkpoint || !drain->page)
		return error_no_memory(error);

	if (counters_init(&drain->counters, drain->setup.rings, drain->setup.progress, error) < 0)
		return -1;

	for (uint32_t index = 0; index < count; index++) {
		drain->polled[index] = (struct pollfd){ -1, POLLIN, 0 };
		drain->states[index].partly_read = true; /* by an earlier reader, for all we know */
		drain->states[index].markers_read = markers_read;
		drain->states[index].owes_mark = drain->setup.rings->all[index].follows_crash;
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
