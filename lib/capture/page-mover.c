/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/page-mover.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "kernel/attribution.h"

struct ring_state {
	bool partly_read;	   /* the rest of a page comes next, and ends in padding */
	bool owes_mark;		   /* of the events that died in a crash */
	unsigned int markers_read; /* the ring has none of this many attributed markers left */
};

struct page_mover {
	const struct ring *rings;
	struct counters *counters;
	struct page_layout layout;
	bool copies;
	struct page_target target;
	uint8_t *page; /* and room for a second */
	int page_pipe[2];
	bool splice_refused;
	bool failed;
	struct ring_state states[];
};

struct page_mover *page_mover_new(struct counters *counters, struct page_layout layout, bool copies,
				  struct page_target target, struct error *error)
{
	const struct rings *rings = counters->rings;
	/* An earlier recorder may have left markers in the rings, and have read a page in part. */
	unsigned int markers_read = attribution_count() - rings_hold_events(rings);
	struct page_mover *mover =
		alloc_zeroed(sizeof(*mover) + rings->count * sizeof(*mover->states), error);

	if (!mover)
		return NULL;

	*mover = (struct page_mover){ rings->all, counters, layout,
				      copies,	  target,   .page_pipe = { -1, -1 } };
	for (uint32_t index = 0; index < rings->count; index++)
		mover->states[index] =
			(struct ring_state){ .partly_read = true,
					     .owes_mark = rings->all[index].follows_crash,
					     .markers_read = markers_read };

	mover->page = calloc(2, layout.size);
	if (!mover->page)
		error_no_memory(error);
	else if (!copies && pipe2(mover->page_pipe, O_CLOEXEC | O_NONBLOCK) < 0)
		error_errno(error, "cannot make a pipe");
	else
		return mover;

	page_mover_free(mover);
	return NULL;
}

void page_mover_free(struct page_mover *mover)
{
	if (!mover)
		return;

	io_close(&mover->page_pipe[0]);
	io_close(&mover->page_pipe[1]);
	free(mover->page);
	free(mover);
}

static uint64_t room_in_file(const struct page_mover *mover, uint32_t index)
{
	return mover->target.room(mover->target.context, index);
}

static struct batch *batch_with_room(const struct page_mover *mover, uint32_t index)
{
	return mover->target.batch(mover->target.context, index);
}

bool page_mover_has_failed(const struct page_mover *mover)
{
	return mover->failed;
}

void page_mover_fail(struct page_mover *mover, const struct error *error)
{
	progress_fail(mover->counters->progress, error);
	mover->failed = true;
}

static void fail_to_read(struct page_mover *mover)
{
	struct error error;

	error_errno(&error, RING_UNREADABLE);
	page_mover_fail(mover, &error);
}

static void note_pages(struct page_mover *mover, struct batch *batch, uint32_t index, size_t size)
{
	batch_add_run(batch, index, size);
	counters_add_pages(mover->counters, index, size);
}

/* For each page that passes through memory. Returns false if nothing is left of it. */
static bool tidy_page(const struct page_mover *mover, uint8_t *page)
{
	struct page_cursor cursor;

	page_drop_padding(&mover->layout, page);
	attribution_apply(&mover->layout, page, mover->layout.size);
	page_open(&cursor, &mover->layout, page);
	return cursor.follows_loss || page_next_event(&cursor);
}

static void put_page(struct page_mover *mover, struct batch *batch, uint32_t index,
		     const uint8_t *page)
{
	uint32_t size = mover->layout.size;

	if (batch->bytes)
		memcpy(batch->bytes + batch->size, page, size);
	if (!batch->bytes && io_write(batch->write_fd, page, size) < 0)
		fail_to_read(mover);
	else
		note_pages(mover, batch, index, size);
}

/* Queues the mover's own page, into which @size bytes were read. */
static void queue_own_page(struct page_mover *mover, struct batch *batch, uint32_t index,
			   size_t size)
{
	const struct page_layout *layout = &mover->layout;
	struct ring_state *state = &mover->states[index];
	uint8_t *spill = mover->page + layout->size;
	bool spilled;

	memset(mover->page + size, 0, layout->size - size);
	if (!tidy_page(mover, mover->page))
		return;

	spilled = state->owes_mark &&
		  page_add_loss(layout, mover->page, mover->rings[index].died, spill);
	state->owes_mark = false;
	put_page(mover, batch, index, mover->page);
	if (spilled)
		put_page(mover, batch_with_room(mover, index), index, spill);
}

/* Takes the oldest page, whole or not. Returns the bytes of records in it. */
static size_t copy_page(struct page_mover *mover, uint32_t index)
{
	const struct page_layout *layout = &mover->layout;
	struct page_cursor cursor;
	struct batch *batch;
	ssize_t got;

	if (mover->failed || !room_in_file(mover, index))
		return 0;

	batch = batch_with_room(mover, index);
	got = ring_read(&mover->rings[index], mover->page, layout->size);
	if (got < 0)
		fail_to_read(mover);
	if (got <= 0)
		return 0;

	page_open(&cursor, layout, mover->page);
	queue_own_page(mover, batch, index, (size_t)got);
	mover->states[index].partly_read = true;
	return cursor.end - cursor.position;
}

/* Drops the pages that tidying has emptied. Returns the size of the rest. */
static size_t tidy_pages(const struct page_mover *mover, uint8_t *pages, size_t size)
{
	uint32_t page_size = mover->layout.size;
	size_t kept = 0;

	for (size_t at = 0; at < size; at += page_size) {
		if (!tidy_page(mover, pages + at))
			continue;
		if (kept < at)
			memcpy(pages + kept, pages + at, page_size);
		kept += page_size;
	}
	return kept;
}

/* Reads up to @count pages into a batch of memory, whole or not. Returns whether there were any. */
static bool read_pages(struct page_mover *mover, uint32_t index, uint64_t count)
{
	uint32_t page_size = mover->layout.size;
	uint64_t room = mover->failed ? 0 : room_in_file(mover, index);
	struct batch *batch;
	ssize_t got;
	size_t size;

	if (!room)
		return false;
	if (mover->states[index].owes_mark)
		return copy_page(mover, index) > 0;

	batch = batch_with_room(mover, index);
	count = MIN(count, MIN(room, batch->capacity - batch->size) / page_size);
	got = ring_read_pages(&mover->rings[index], batch->bytes + batch->size, page_size,
			      (size_t)count);
	if (got < 0)
		fail_to_read(mover);
	if (got <= 0)
		return false;

	size = (size_t)round_up((uint64_t)got, page_size);
	memset(batch->bytes + batch->size + got, 0, size - (size_t)got);
	size = tidy_pages(mover, batch->bytes + batch->size, size);
	if (size)
		note_pages(mover, batch, index, size);
	return true;
}

/* Older kernels' count of bytes can be anything. */
static uint64_t count_full_pages(const struct page_mover *mover, const struct ring *ring,
				 const struct ring_stats *stats)
{
	if (stats->waiting_bytes > 2 * ring->size)
		return 0;
	return MIN(stats->waiting_bytes / mover->layout.size, stats->waiting);
}

/*
 * Unlike splice, read also takes the page that is being filled, and would chase a busy CPU with a
 * page for each event. So this goes by the ring's bytes, or failing that by its events.
 */
static bool read_full_pages(struct page_mover *mover, uint32_t index)
{
	const struct ring *ring = &mover->rings[index];
	struct ring_stats stats;
	uint64_t count;

	if (ring_get_stats(ring, &stats) < 0)
		return false;

	count = count_full_pages(mover, ring, &stats);
	if (count)
		return read_pages(mover, index, count);
	return stats.waiting > ring->size / mover->layout.size / 8 && read_pages(mover, index, 1);
}

/* Reads until the events that are in the ring now have left it, and at most a ringful. */
static void read_everything(struct page_mover *mover, uint32_t index)
{
	const struct ring *ring = &mover->rings[index];
	const struct ring_counts *counts = &mover->counters->per_ring[index];
	uint64_t most = counts->bytes + ring->size + 2 * (uint64_t)mover->layout.size, end;
	struct ring_stats stats;

	ring_get_stats(ring, &stats);
	end = stats.read + stats.overwritten + stats.waiting;
	while (read_pages(mover, index, MAX(count_full_pages(mover, ring, &stats), 1)) &&
	       counts->bytes < most && ring_get_stats(ring, &stats) == 0 &&
	       stats.read + stats.overwritten < end)
		continue;
}

/* Splicing leaves a page alone while it is being filled, which reading would not. */
static ssize_t splice_through_memory(struct page_mover *mover, struct batch *batch, uint32_t index)
{
	ssize_t size = ring_splice(&mover->rings[index], mover->page_pipe[1], mover->layout.size);

	if (size > 0 && read(mover->page_pipe[0], mover->page, (size_t)size) != size)
		fail_to_read(mover);
	else if (size > 0)
		queue_own_page(mover, batch, index, (size_t)size);
	return size;
}

/* Copies what the ring holds now, since a marker in it may need its caller's pid. */
static void copy_past_markers(struct page_mover *mover, uint32_t index)
{
	const struct ring *ring = &mover->rings[index];
	unsigned int markers = attribution_count();
	struct ring_stats stats;
	uint64_t end;

	ring_get_stats(ring, &stats);
	end = stats.read + stats.overwritten + stats.waiting;
	while (stats.waiting && stats.read + stats.overwritten < end)
		if (!copy_page(mover, index) || ring_get_stats(ring, &stats) < 0)
			return;
	mover->states[index].markers_read = markers;
}

/* Returns whether the ring may have more. */
static bool move_some_pages(struct page_mover *mover, uint32_t index)
{
	struct ring_state *state = &mover->states[index];
	struct batch *batch;
	uint64_t room;
	ssize_t moved;

	if (mover->copies)
		return read_full_pages(mover, index);
	if (mover->splice_refused || !mover->rings[index].splices)
		return copy_page(mover, index) > mover->layout.size / 2;

	room = room_in_file(mover, index);
	if (!room)
		return false;

	/* Older kernels throw away the pages that they take and cannot fit in the pipe. */
	batch = batch_with_room(mover, index);
	room = round_down(MIN(room, batch->capacity - batch->size), mover->layout.size);
	if (state->partly_read || state->owes_mark) {
		room = mover->layout.size;
		moved = splice_through_memory(mover, batch, index);
	} else if (attribution_begin_splice(state->markers_read)) {
		moved = ring_splice(&mover->rings[index], batch->write_fd, (size_t)room);
		attribution_end_splice();
		if (moved > 0)
			note_pages(mover, batch, index, (size_t)moved);
	} else {
		copy_past_markers(mover, index);
		return false;
	}
	state->partly_read &= moved <= 0;

	mover->splice_refused = moved < 0;
	return moved < 0 || (uint64_t)moved == room;
}

/* Stops after a ringful, so that one busy CPU cannot starve the others. */
bool page_mover_move_full(struct page_mover *mover, uint32_t index)
{
	const struct ring_counts *counts = &mover->counters->per_ring[index];
	uint64_t before = counts->bytes;

	while (!mover->failed && move_some_pages(mover, index) &&
	       counts->bytes - before <= mover->rings[index].size)
		continue;
	return counts->bytes > before;
}

bool page_mover_unblock(struct page_mover *mover, uint32_t index)
{
	struct ring_stats stats;

	if (!mover->states[index].partly_read || ring_get_stats(&mover->rings[index], &stats) < 0 ||
	    !stats.waiting || stats.waiting_bytes < 2 * (uint64_t)mover->layout.size)
		return false;

	copy_page(mover, index);
	return page_mover_move_full(mover, index);
}

/* Some kernels splice nothing after a partly read page until its rest has been read too. */
static void splice_everything(struct page_mover *mover, uint32_t index)
{
	page_mover_move_full(mover, index);
	if (copy_page(mover, index) && page_mover_move_full(mover, index))
		copy_page(mover, index);
}

void page_mover_move_all(struct page_mover *mover, uint32_t index)
{
	if (mover->copies)
		read_everything(mover, index);
	else
		splice_everything(mover, index);
}
