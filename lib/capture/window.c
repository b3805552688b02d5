/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/window-private.h"

#include <string.h>

#include "capture/capture.h"
#include "kernel/attribution.h"
#include "kernel/memory.h"

/* However short memory is, a reading keeps this many pages of each ring. */
#define FEWEST_PAGES 16

/* The kernel's counters are not read at one instant. */
#define IN_FLIGHT_EVENTS 4

void window_release_pages(struct ring_window *kept, size_t count)
{
	for (size_t i = 0; i < count; i++)
		stored_page_release(kept->pages[i]);
	kept->count -= count;
	memmove(kept->pages, kept->pages + count, kept->count * sizeof(struct stored_page *));
}

void window_keep_newest(struct ring_window *kept, size_t count)
{
	if (!kept->pages || kept->count <= count)
		return;

	history_drop_bundles(kept, kept->bundle_count);
	window_release_pages(kept, kept->count - count);
	kept->has_aged = true;
}

bool window_make_list(struct ring_window *kept)
{
	if (!kept->pages)
		kept->pages = calloc(3 * kept->most_pages, sizeof(struct stored_page *));
	return kept->pages != NULL;
}

struct window *window_new(const struct rings *rings, const struct page_layout *layout,
			  struct account *account, int store_fd, struct error *error)
{
	struct window *window = alloc_zeroed(sizeof(*window), error);

	if (window)
		window->per_ring = alloc_zeroed(rings->count * sizeof(*window->per_ring), error);
	if (!window || !window->per_ring) {
		free(window);
		return NULL;
	}

	mutex_init_inheriting(&window->lock);
	window->rings = rings;
	window->layout = *layout;
	window->account = account;
	window_accept_counters(window);
	for (uint32_t i = 0; i < rings->count; i++)
		window->per_ring[i].most_pages = window->per_ring[i].ringful =
			(size_t)(rings->all[i].size / (layout->size - layout->data_offset)) + 1 +
			SPARE_PAGES;

	window->store = page_store_open(store_fd, layout, account, error);
	if (window->store)
		return window;
	window_free(window);
	return NULL;
}

void window_find_pieces(const struct window *window, struct ring_window *kept,
			struct page_label wanted, size_t most_pages)
{
	if (page_store_used(window->store) && window_make_list(kept))
		kept->count = page_store_find_run(window->store, wanted, kept->pages, most_pages);
	if (kept->count && window->history.size)
		history_find_bundles(window, kept, MAX(wanted.first, 1));
}

struct page_label window_span(const struct ring_window *kept)
{
	struct page_label span = stored_page_label(kept->pages[kept->count - 1]);

	span.first = kept->bundle_count ? bundle_extent(kept->bundles[0]).first :
					  stored_page_label(kept->pages[0]).first;
	return span;
}

/* The next check compares the ring's count with the pages', and so finds any that are missing. */
static void take_back_pages(struct window *window, uint32_t index)
{
	const struct page_label newest = { .last = UINT64_MAX, .ring = index };
	struct ring_window *kept = &window->per_ring[index];
	struct page_summary summary;
	struct page_label span;

	kept->has_aged = kept->seen.read > 0;
	kept->overrun_mark = kept->has_aged ? 0 : FIRST_OVERRUN_MARK;
	window_find_pieces(window, kept, newest, (window->pinned ? 2 : 1) * kept->most_pages);
	if (!kept->count)
		return;

	span = window_span(kept);
	page_summarize(&window->layout, stored_page_bytes(kept->pages[kept->count - 1]), &summary);
	kept->has_aged = span.first > 1;
	kept->last_number = span.last;
	kept->overrun_mark = span.overrun_mark;
	kept->seen.read = span.read_before + summary.events;
}

void window_begin(struct window *window, const struct ring_position *positions, bool pinned)
{
	window->pinned = pinned;
	for (uint32_t index = 0; index < window->rings->count; index++) {
		struct ring_window *kept = &window->per_ring[index];

		take_back_pages(window, index);
		if (!positions)
			continue;
		kept->refused = positions[index].lost;
		kept->seen.read = positions[index].kernel_read;
		kept->seen.lost = positions[index].kernel_lost;
		kept->seen.waiting = positions[index].kernel_waiting;
	}
	page_store_end_loading(window->store);
}

void window_locate(struct window *window, struct ring_position *positions)
{
	GUARD(&window->lock);

	for (uint32_t index = 0; index < window->rings->count; index++) {
		const struct ring_window *kept = &window->per_ring[index];

		positions[index] = (struct ring_position){ .lost = kept->refused,
							   .kernel_read = kept->seen.read,
							   .kernel_lost = kept->seen.lost,
							   .kernel_waiting = kept->seen.waiting };
	}
}

bool window_has_events(const struct window *window)
{
	return page_store_used(window->store) || rings_hold_events(window->rings);
}

void window_plan_reserve(struct window *window, bool pins, bool dumps_wait)
{
	window->reserve = (pins ? 2 : 1) * window_size(window) +
			  (dumps_wait ? page_store_used(window->store) : 0);
}

int window_share(struct window *window, int dir_fd)
{
	GUARD(&window->lock);

	if (page_store_share(window->store, dir_fd) < 0)
		return -1;
	return page_store_reserve(window->store, window->reserve) < 0;
}

void window_freeze(struct window *window)
{
	if (window && window->store)
		page_store_freeze(window->store);
}

void window_free(struct window *window)
{
	if (!window)
		return;

	window_freeze(window);
	for (uint32_t i = 0; i < window->rings->count; i++) {
		window_keep_newest(&window->per_ring[i], 0);
		free((void *)window->per_ring[i].pages);
		free((void *)window->per_ring[i].bundles);
	}
	bundler_free(window->history.bundler);
	page_store_close(window->store);
	pthread_mutex_destroy(&window->lock);
	free(window->per_ring);
	free(window);
}

/* Each reading cuts a page in two. Unless they are joined, frequent dumps shorten the window. */
static bool join_to_last(const struct window *window, struct ring_window *kept,
			 const struct stored_page *page)
{
	struct stored_page *joined = kept->count ? page_store_take(window->store) : NULL;
	struct stored_page **last = &kept->pages[kept->count ? kept->count - 1 : 0];
	struct page_label label;

	if (!joined)
		return false;

	memcpy(stored_page_bytes(joined), stored_page_bytes(*last), window->layout.size);
	if (!page_append(&window->layout, stored_page_bytes(joined), stored_page_bytes(page))) {
		stored_page_release(joined);
		return false;
	}

	label = stored_page_label(*last);
	label.last = stored_page_label(page).last;
	stored_page_set_label(joined, label);
	stored_page_release(*last);
	*last = joined;
	return true;
}

/*
 * A ring that has wrapped marks its oldest page, which comes first or after the stale one that was
 * being read. That is ageing. A later mark is a gap in the window, as is any after a history's
 * first page.
 */
static void notice_gap(const struct window *window, struct ring_window *kept,
		       struct stored_page *page, size_t pages_read)
{
	struct page_label label = stored_page_label(page);
	struct page_cursor cursor;

	page_open(&cursor, &window->layout, stored_page_bytes(page));
	if (!cursor.follows_loss || pages_read >= SPARE_PAGES || window->pinned ||
	    (window->history.size && kept->count))
		return;

	/* A number is skipped, since a dump may still hold the pages from before. */
	label.first = label.last = ++kept->last_number;
	stored_page_set_label(page, label);
	window_keep_newest(kept, 0);
	kept->has_aged = true;
	page_forget_loss(&window->layout, stored_page_bytes(page));
}

/* Returns the number of events in the page, or -1 if there was none. */
static int64_t read_page(struct window *window, uint32_t index, size_t pages_read,
			 const struct ring_stats *before, uint64_t events_read)
{
	struct stored_page *page = page_store_take(window->store), *spill = NULL;
	struct ring_window *kept = &window->per_ring[index];
	uint64_t number = kept->last_number + 1;
	struct page_summary summary;
	ssize_t got = -1;

	if (page) {
		stored_page_set_label(
			page, (struct page_label){ number, number, before->read + events_read,
						   index, .overrun_mark = kept->overrun_mark });
		got = ring_read(&window->rings->all[index], stored_page_bytes(page),
				window->layout.size);
	}
	if (got <= 0) {
		window->incomplete |= got < 0;
		stored_page_release(page);
		return -1;
	}

	kept->last_number = number;
	memset(stored_page_bytes(page) + got, 0, window->layout.size - (size_t)got);
	attribution_apply(&window->layout, stored_page_bytes(page), window->layout.size);
	page_summarize(&window->layout, stored_page_bytes(page), &summary);
	if (window->history.size)
		spill = history_count_loss(window, kept, page, before);
	notice_gap(window, kept, page, pages_read);
	if (pages_read == 0 && join_to_last(window, kept, page))
		stored_page_release(page);
	else
		kept->pages[kept->count++] = page;
	if (spill)
		kept->pages[kept->count++] = spill;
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

/* Where memory or the reserve is short, the pages that are about to age out go first. */
static void make_room(const struct window *window, struct ring_window *kept,
		      const struct ring_stats *stats, uint64_t share)
{
	size_t coming = (size_t)(stats->waiting_bytes / window->layout.size);
	uint64_t room =
		MIN(account_room(window->account), page_store_unused_reserve(window->store));

	if (!window->pinned && MIN(room, share) < (coming + SPARE_PAGES) * window->layout.size)
		window_keep_newest(kept,
				   (size_t)subtract_or_zero(kept->ringful, coming + SPARE_PAGES));
}

/* Gives up a sixteenth of the pages at a time, the oldest, and counts their events. */
static void crowd_out(const struct window *window, struct ring_window *kept)
{
	size_t count = MIN(kept->count / 16 + 1, kept->count);
	struct page_summary summary;

	for (size_t i = 0; i < count; i++)
		if (page_summarize(&window->layout, stored_page_bytes(kept->pages[i]), &summary))
			kept->crowded_out += summary.events;
	window_keep_newest(kept, kept->count - count);
}

static void read_into_window(struct window *window, uint32_t index, const struct ring_stats *before,
			     uint64_t share)
{
	uint64_t used_before = page_store_used(window->store), events = 0;
	struct ring_window *kept = &window->per_ring[index];

	make_room(window, kept, before, share);
	for (size_t i = 0; i < kept->ringful && events < before->waiting; i++) {
		int64_t more;

		while (kept->count &&
		       subtract_or_zero(page_store_used(window->store), used_before) >= share)
			crowd_out(window, kept);
		more = read_page(window, index, i, before, events);
		if (more < 0)
			break;
		events += (uint64_t)more;
	}
}

static void read_into_history(struct window *window, uint32_t index,
			      const struct ring_stats *before)
{
	struct ring_window *kept = &window->per_ring[index];
	bool has_room = history_make_room(window);
	uint64_t events = 0;

	for (size_t i = 0; i < kept->ringful && events < before->waiting && has_room; i++) {
		int64_t more = read_page(window, index, i, before, events);

		if (more < 0)
			break;
		events += (uint64_t)more;
		if (history_bundle_if_due(window, kept))
			has_room = history_make_room(window);
	}

	window->incomplete |= !has_room && events < before->waiting;
	history_age_by_size(window);
}

/* Reads only the events that were waiting at the start, so that a flood cannot keep it going. */
void window_read_ring(struct window *window, uint32_t index, uint64_t share)
{
	const struct ring *ring = &window->rings->all[index];
	struct ring_window *kept = &window->per_ring[index];
	struct ring_stats before;

	if (ring_get_stats(ring, &before) < 0) {
		window->incomplete = true;
		return;
	}

	compare_counters(window, kept, &before);
	if (before.overwritten < kept->stats.overwritten)
		kept->overrun_mark = 0;
	if (before.waiting && !window_make_list(kept))
		window->incomplete = true;
	else if (before.waiting && window->history.size)
		read_into_history(window, index, &before);
	else if (before.waiting)
		read_into_window(window, index, &before, share);

	window_keep_newest(kept, (window->pinned ? 2 : 1) * kept->most_pages);
	ring_get_stats(ring, &kept->stats);
	kept->seen = kept->stats;
}

/* An upper bound on the memory that reading a ring takes. */
static uint64_t size_of_waiting(const struct window *window, uint32_t index)
{
	struct ring_stats stats;

	if (ring_get_stats(&window->rings->all[index], &stats) < 0 || !stats.waiting)
		return 0;
	return stats.waiting_bytes + stats.waiting_bytes / 16 +
	       SPARE_PAGES * (uint64_t)window->layout.size;
}

static uint64_t size_of_all_waiting(const struct window *window)
{
	uint64_t size = 0;

	for (uint32_t index = 0; index < window->rings->count; index++)
		size += size_of_waiting(window, index);
	return size;
}

/* Short of memory, each ring keeps the same share of its pages, to avoid the OOM killer. */
void window_read_locked(struct window *window)
{
	uint64_t reserved = page_store_unused_reserve(window->store);
	uint64_t spare = MIN(memory_to_spare(), UINT64_MAX - reserved) + reserved;
	uint64_t fewest = FEWEST_PAGES * (uint64_t)window->layout.size;
	bool is_short = spare < 2 * window_size(window) && !window->history.size;
	uint64_t needed = is_short ? size_of_all_waiting(window) : 0;

	for (uint32_t index = 0; index < window->rings->count; index++)
		window_read_ring(window, index,
				 needed <= spare ? UINT64_MAX :
						   MAX(size_of_waiting(window, index) / KIB *
							       (spare * KIB / needed),
						       fewest));
}

uint64_t window_size(const struct window *window)
{
	uint64_t pages = 0;

	for (uint32_t index = 0; index < window->rings->count; index++)
		if (window->rings->all[index].was_online)
			pages += window->per_ring[index].ringful + SPARE_PAGES;
	return pages * window->layout.size + window->history.size;
}

bool window_fits(const struct window *window)
{
	return size_of_all_waiting(window) <= account_room(window->account);
}

void window_read_rings(struct window *window)
{
	GUARD(&window->lock);

	window_read_locked(window);
}

void window_walk_back(struct window *window, bool (*visit)(void *context, struct page_cursor *page),
		      void *context)
{
	struct page_cursor page;
	GUARD(&window->lock);

	window_read_locked(window);
	for (uint32_t index = 0; index < window->rings->count; index++) {
		const struct ring_window *kept = &window->per_ring[index];
		bool goes_on = true;

		for (size_t i = kept->count; i > 0 && goes_on; i--) {
			page_open(&page, &window->layout, stored_page_bytes(kept->pages[i - 1]));
			goes_on = visit(context, &page);
		}
		if (goes_on)
			history_walk_back(window, kept, visit, context);
	}
}

bool window_check_counters(struct window *window, struct progress *progress)
{
	bool disturbed;
	GUARD(&window->lock);

	for (uint32_t index = 0; index < window->rings->count; index++) {
		struct ring_stats stats;

		if (ring_get_stats(&window->rings->all[index], &stats) == 0)
			compare_counters(window, &window->per_ring[index], &stats);
	}

	if (window->erased)
		capture_report_erasure(progress);
	if (window->read_by_other)
		capture_report_other_reader(progress);
	disturbed = window->erased || window->read_by_other;
	window->erased = window->read_by_other = false;
	return disturbed;
}

void window_accept_counters(struct window *window)
{
	GUARD(&window->lock);

	for (uint32_t index = 0; index < window->rings->count; index++)
		ring_get_stats(&window->rings->all[index], &window->per_ring[index].seen);

	/* A history's drain may have seen the change first. */
	window->erased &= !window->history.size;
}

void window_pin(struct window *window)
{
	GUARD(&window->lock);

	window_read_locked(window);
	window->pinned = true;
}

void window_unpin(struct window *window)
{
	GUARD(&window->lock);

	window->pinned = false;
	for (uint32_t index = 0; index < window->rings->count; index++)
		window_keep_newest(&window->per_ring[index], window->per_ring[index].most_pages);
	if (window->history.size)
		history_age_by_size(window);
}
