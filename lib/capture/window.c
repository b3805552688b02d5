/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/window.h"

#include <stdatomic.h>
#include <string.h>

#include "base/text.h"
#include "base/thread.h"
#include "capture/source.h"

/* Besides its own pages, a ring has the one that is being read, and one that is partly written. */
#define SPARE_PAGES 2

/* The kernel's counters are not read at one instant. */
#define IN_FLIGHT_EVENTS 4

struct window_page {
	atomic_uint holders;
	uint32_t size;
	struct account *account;
	uint8_t bytes[];
};

struct ring_window {
	struct window_page **pages; /* the oldest first */
	size_t count;
	size_t ringful;
	bool has_aged;		 /* it does not reach back to the session's start */
	struct ring_stats stats; /* when it was last read */
	struct ring_stats seen;	 /* when it was last read or checked */
	uint64_t refused;	 /* as of the last snapshot */
};

struct window {
	pthread_mutex_t lock;
	const struct rings *rings;
	struct page_layout layout;
	struct ring_window *per_ring;
	struct account *account;
	bool pinned;
	bool erased;
	bool read_by_other;
	bool incomplete;
};

static struct window_page *new_page(const struct window *window)
{
	struct window_page *page;

	if (!account_take(window->account, window->layout.size))
		return NULL;

	page = malloc(sizeof(*page) + window->layout.size);
	if (!page) {
		account_give_back(window->account, window->layout.size);
		return NULL;
	}

	atomic_init(&page->holders, 1);
	page->size = window->layout.size;
	page->account = window->account;
	return page;
}

static void release_page(struct window_page *page)
{
	if (page && atomic_fetch_sub(&page->holders, 1) == 1) {
		account_give_back(page->account, page->size);
		free(page);
	}
}

static void keep_newest(struct ring_window *kept, size_t count)
{
	size_t excess = (size_t)subtract_or_zero(kept->count, count);

	if (!kept->pages || !excess)
		return;

	for (size_t i = 0; i < excess; i++)
		release_page(kept->pages[i]);
	kept->count -= excess;
	kept->has_aged = true;
	memmove(kept->pages, kept->pages + excess, kept->count * sizeof(struct window_page *));
}

struct window *window_new(const struct rings *rings, const struct page_layout *layout,
			  struct account *account, struct error *error)
{
	struct window *window = alloc_zeroed(sizeof(*window), error);

	if (window)
		window->per_ring = alloc_zeroed(rings->count * sizeof(*window->per_ring), error);
	if (!window || !window->per_ring) {
		free(window);
		return NULL;
	}

	pthread_mutex_init(&window->lock, NULL);
	window->rings = rings;
	window->layout = *layout;
	window->account = account;
	window_accept_counters(window);
	for (uint32_t i = 0; i < rings->count; i++)
		window->per_ring[i].ringful =
			(size_t)(rings->all[i].size / (layout->size - layout->data_offset)) + 1 +
			SPARE_PAGES;
	return window;
}

void window_free(struct window *window)
{
	if (!window)
		return;

	for (uint32_t i = 0; i < window->rings->count; i++) {
		keep_newest(&window->per_ring[i], 0);
		free(window->per_ring[i].pages);
	}
	pthread_mutex_destroy(&window->lock);
	free(window->per_ring);
	free(window);
}

/* Each reading cuts a page in two. Unless they are joined, frequent dumps shorten the window. */
static bool join_to_last(const struct window *window, struct ring_window *kept,
			 const struct window_page *page)
{
	struct window_page *joined = kept->count ? new_page(window) : NULL;

	if (!joined)
		return false;

	memcpy(joined->bytes, kept->pages[kept->count - 1]->bytes, window->layout.size);
	if (!page_append(&window->layout, joined->bytes, page->bytes)) {
		release_page(joined);
		return false;
	}

	release_page(kept->pages[kept->count - 1]);
	kept->pages[kept->count - 1] = joined;
	return true;
}

/*
 * A ring that has wrapped marks its oldest page, which comes first or after the stale one that was
 * being read. That is ageing. A later mark is a gap in the window.
 */
static void notice_gap(const struct window *window, struct ring_window *kept,
		       struct window_page *page, size_t pages_read)
{
	struct page_cursor cursor;

	page_open(&cursor, &window->layout, page->bytes);
	if (cursor.follows_loss && pages_read < SPARE_PAGES && !window->pinned) {
		keep_newest(kept, 0);
		kept->has_aged = true;
		page_forget_loss(&window->layout, page->bytes);
	}
}

/* Returns the number of events in the page, or -1 if there was none. */
static int64_t read_page(struct window *window, uint32_t index, size_t pages_read)
{
	struct window_page *page = new_page(window);
	ssize_t got =
		page ? ring_read(&window->rings->all[index], page->bytes, window->layout.size) : -1;
	struct ring_window *kept = &window->per_ring[index];
	struct page_summary summary;

	if (got <= 0) {
		window->incomplete |= got < 0;
		release_page(page);
		return -1;
	}

	memset(page->bytes + got, 0, window->layout.size - (size_t)got);
	page_summarize(&window->layout, page->bytes, &summary);
	notice_gap(window, kept, page, pages_read);
	if (pages_read == 0 && join_to_last(window, kept, page))
		release_page(page);
	else
		kept->pages[kept->count++] = page;
	return summary.events;
}

/* Until a ring wraps, only a reader or an erasure lowers the number of its events. */
static void compare_counters(struct window *window, struct ring_window *kept,
			     const struct ring_stats *now)
{
	bool went_back = now->read < kept->seen.read || now->lost < kept->seen.lost;
	bool shrank = !now->lost && now->waiting + IN_FLIGHT_EVENTS < kept->seen.waiting;

	if (!went_back && now->read > kept->seen.read)
		window->read_by_other = true;
	else if (went_back || shrank)
		window->erased = true;
	kept->seen = *now;
}

/* Where memory is short, the pages that are about to age out go first. */
static void make_room(const struct window *window, struct ring_window *kept,
		      const struct ring_stats *stats)
{
	size_t coming = (size_t)(stats->waiting_bytes / window->layout.size);

	if (!window->pinned &&
	    account_room(window->account) < (coming + SPARE_PAGES) * window->layout.size)
		keep_newest(kept, (size_t)subtract_or_zero(kept->ringful, coming + SPARE_PAGES));
}

/* Reads only the events that were waiting at the start, so that a flood cannot keep it going. */
static void read_ring(struct window *window, uint32_t index)
{
	const struct ring *ring = &window->rings->all[index];
	struct ring_window *kept = &window->per_ring[index];
	struct ring_stats before;
	int64_t events = 0, more;

	if (ring_get_stats(ring, &before) < 0) {
		window->incomplete = true;
		return;
	}

	compare_counters(window, kept, &before);
	if (before.waiting)
		make_room(window, kept, &before);
	if (before.waiting && !kept->pages)
		kept->pages = calloc(3 * kept->ringful, sizeof(struct window_page *));
	window->incomplete |= before.waiting && !kept->pages;

	for (size_t i = 0; kept->pages && i < kept->ringful && (uint64_t)events < before.waiting;
	     i++) {
		more = read_page(window, index, i);
		if (more < 0)
			break;
		events += more;
	}

	keep_newest(kept, window->pinned ? 2 * kept->ringful : kept->ringful);
	ring_get_stats(ring, &kept->stats);
	kept->seen = kept->stats;
}

static void read_rings(struct window *window)
{
	for (uint32_t index = 0; index < window->rings->count; index++)
		read_ring(window, index);
}

uint64_t window_size(const struct window *window)
{
	uint64_t pages = 0;

	for (uint32_t index = 0; index < window->rings->count; index++)
		if (window->rings->all[index].was_online)
			pages += window->per_ring[index].ringful + SPARE_PAGES;
	return pages * window->layout.size;
}

bool window_fits(const struct window *window)
{
	uint64_t size = 0;

	for (uint32_t index = 0; index < window->rings->count; index++) {
		struct ring_stats stats;

		if (ring_get_stats(&window->rings->all[index], &stats) == 0 && stats.waiting)
			size += stats.waiting_bytes + stats.waiting_bytes / 16 +
				SPARE_PAGES * window->layout.size;
	}

	return size <= account_room(window->account);
}

void window_read_rings(struct window *window)
{
	GUARD(&window->lock);

	read_rings(window);
}

void window_check_counters(struct window *window, struct progress *progress)
{
	GUARD(&window->lock);

	for (uint32_t index = 0; index < window->rings->count; index++) {
		struct ring_stats stats;

		if (ring_get_stats(&window->rings->all[index], &stats) == 0)
			compare_counters(window, &window->per_ring[index], &stats);
	}

	if (window->erased)
		source_report_erasure(progress);
	if (window->read_by_other)
		source_report_other_reader(progress);
	window->erased = window->read_by_other = false;
}

void window_accept_counters(struct window *window)
{
	GUARD(&window->lock);

	for (uint32_t index = 0; index < window->rings->count; index++)
		ring_get_stats(&window->rings->all[index], &window->per_ring[index].seen);
}

void window_pin(struct window *window)
{
	GUARD(&window->lock);

	read_rings(window);
	window->pinned = true;
}

void window_unpin(struct window *window)
{
	GUARD(&window->lock);

	window->pinned = false;
	for (uint32_t index = 0; index < window->rings->count; index++)
		keep_newest(&window->per_ring[index], window->per_ring[index].ringful);
}

static int share_ring(const struct window *window, uint32_t index, struct snapshot *snapshot)
{
	struct ring_window *kept = &window->per_ring[index];
	struct tally *tally = &snapshot->counts->tallies[index];
	uint64_t refused = kept->stats.lost - kept->stats.overwritten;
	const uint8_t **pages = calloc(kept->count + 1, sizeof(*pages));

	if (!pages)
		return -1;

	for (size_t i = 0; i < kept->count; i++) {
		pages[i] = kept->pages[i]->bytes;
		atomic_fetch_add(&kept->pages[i]->holders, 1);
	}

	snapshot->streams[index] =
		(struct pages){ index, kept->count * window->layout.size, -1, .memory = pages };
	tally->wrapped = kept->has_aged;
	tally->lost = subtract_or_zero(refused, kept->refused);
	kept->refused = refused;
	text_format(tally->text, sizeof(tally->text), "%s", kept->stats.text);
	return 0;
}

/* How far back a dump would reach on this CPU, or UINT64_MAX if to the session's start. */
static uint64_t reach_us(const struct window *window, const struct ring_window *kept,
			 const struct ring_stats *stats)
{
	size_t excess = (size_t)subtract_or_zero(
		kept->count + stats->waiting_bytes / window->layout.size, kept->ringful);
	struct page_cursor oldest;

	if (stats->overwritten > kept->stats.overwritten || (excess && excess >= kept->count))
		return subtract_or_zero(stats->now_us, stats->oldest_us);
	if (!kept->count || (!excess && !kept->has_aged))
		return UINT64_MAX;

	page_open(&oldest, &window->layout, kept->pages[excess]->bytes);
	return subtract_or_zero(stats->now_us, oldest.timestamp / 1000);
}

/* By monotonic_ms(), or 0 if the window reaches back to the start or its clock does not tell. */
static uint64_t time_of_reach(uint64_t reach, bool timed)
{
	return timed && reach != UINT64_MAX ? subtract_or_zero(monotonic_ms(), reach / 1000 + 1) :
					      0;
}

static uint64_t find_beginning(const struct window *window)
{
	uint64_t reach = UINT64_MAX;
	bool timed = false;

	for (uint32_t index = 0; index < window->rings->count; index++) {
		struct ring_stats stats;

		ring_get_stats(&window->rings->all[index], &stats);
		stats.overwritten = stats.waiting_bytes = 0;
		reach = MIN(reach, reach_us(window, &window->per_ring[index], &stats));
		timed |= stats.now_us > 0;
	}

	return time_of_reach(reach, timed);
}

static uint64_t read_clock_us(const struct window *window)
{
	struct ring_stats stats = { 0 };

	ring_get_stats(&window->rings->all[0], &stats);
	return stats.now_us;
}

struct snapshot *window_snapshot(struct window *window)
{
	uint32_t count = window->rings->count;
	struct snapshot *snapshot =
		calloc(1, sizeof(*snapshot) + count * sizeof(*snapshot->streams));
	int result = 0;

	if (snapshot)
		snapshot->counts =
			calloc(1, sizeof(struct checkpoint) + count * sizeof(struct tally));
	if (!snapshot || !snapshot->counts) {
		free(snapshot);
		return NULL;
	}

	pthread_mutex_lock(&window->lock);
	snapshot->time = monotonic_ns();
	snapshot->stream_count = count;
	snapshot->now_us = read_clock_us(window);
	read_rings(window);
	for (uint32_t index = 0; index < count; index++)
		result |= share_ring(window, index, snapshot);
	snapshot->begins_at = find_beginning(window);
	snapshot->counts->last = true;
	snapshot->counts->pages_dropped = window->incomplete;
	window->incomplete = false;
	pthread_mutex_unlock(&window->lock);

	if (result == 0)
		return snapshot;
	snapshot_free(snapshot);
	return NULL;
}

static struct window_page *page_of(const uint8_t *bytes)
{
	return (struct window_page *)(bytes - offsetof(struct window_page, bytes));
}

static bool ends_before(const struct page_layout *layout, const uint8_t *page, uint64_t time_us)
{
	struct page_cursor cursor;

	page_open(&cursor, layout, page);
	while (page_next_event(&cursor))
		if (cursor.timestamp / 1000 >= time_us)
			return false;
	return true;
}

bool snapshot_keep_last(struct snapshot *snapshot, struct page_layout layout, uint64_t milliseconds)
{
	uint64_t from_us = subtract_or_zero(snapshot->now_us, milliseconds * 1000);

	for (uint32_t index = 0; index < snapshot->stream_count && snapshot->now_us; index++) {
		struct pages *stream = &snapshot->streams[index];
		const uint8_t **pages = (const uint8_t **)stream->memory;
		size_t count = stream->size / layout.size, old = 0;

		while (old < count && ends_before(&layout, pages[old], from_us))
			release_page(page_of(pages[old++]));

		memmove((void *)pages, (void *)(pages + old), (count - old + 1) * sizeof(*pages));
		stream->size -= old * layout.size;
		snapshot->counts->tallies[index].wrapped |= old > 0;
	}
	return snapshot->now_us != 0;
}

void snapshot_free(struct snapshot *snapshot)
{
	if (!snapshot)
		return;

	for (uint32_t index = 0; index < snapshot->stream_count; index++) {
		const uint8_t *const *pages = snapshot->streams[index].memory;

		for (size_t i = 0; pages && pages[i]; i++)
			release_page(page_of(pages[i]));
		free((void *)pages);
	}
	free(snapshot->counts);
	free(snapshot);
}

struct measurement {
	const struct window *window;
	uint64_t reach;
	uint64_t memory;
	bool timed;
};

static struct cpu_counts measure_ring(void *context, uint32_t index)
{
	struct measurement *all = context;
	const struct ring *ring = &all->window->rings->all[index];
	struct ring_stats stats;

	ring_get_stats(ring, &stats);
	all->reach = MIN(all->reach, reach_us(all->window, &all->window->per_ring[index], &stats));
	all->timed |= stats.now_us > 0;
	all->memory += ring->was_online || stats.waiting ? ring->size : 0;
	return (struct cpu_counts){ .events = stats.waiting,
				    .fill_percent = ring_fill_percent(ring, &stats) };
}

void window_measure(struct window *window, struct progress *progress)
{
	struct measurement all = { window, UINT64_MAX, account_used(window->account), false };
	uint64_t milliseconds = WINDOW_SINCE_START;

	if (pthread_mutex_trylock(&window->lock) != 0)
		return;

	progress_set_counts(progress, window->rings->count, measure_ring, &all);
	if (all.reach != UINT64_MAX)
		milliseconds = all.timed ? all.reach / 1000 : WINDOW_UNKNOWN;
	progress_set_window(progress, milliseconds, all.memory);
	progress_begin_file(progress, time_of_reach(all.reach, all.timed));
	pthread_mutex_unlock(&window->lock);
}
