/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What makes a window a history: it bundles its pages, and ages them by time and by size. */
#include <string.h>

#include "base/units.h"
#include "capture/window-private.h"
#include "kernel/memory.h"

/* Larger bundles compress no better. Smaller ones waste more of their last slot. */
#define LARGEST_BUNDLE MIB
#define FEWEST_BUNDLE_PAGES 2

/* The pages that wait to be bundled may take one part in so many of the history's size. */
#define WAITING_SHARE 4

static uint64_t count_online(const struct window *window)
{
	uint64_t count = 0;

	for (uint32_t index = 0; index < window->rings->count; index++)
		count += window->rings->all[index].was_online;
	return MAX(count, 1);
}

int window_keep_history(struct window *window, uint64_t time_ms, uint64_t size, struct error *error)
{
	uint64_t step = WAITING_SHARE * count_online(window) * window->layout.size;
	size_t most = MAX(LARGEST_BUNDLE / window->layout.size, FEWEST_BUNDLE_PAGES);

	if (time_ms && size < FEWEST_BUNDLE_PAGES * step)
		return error_usage(error, "history-size: these CPUs and buffers need at least %s",
				   units_size_argument(FEWEST_BUNDLE_PAGES * step).text);
	if (time_ms && !rings_read_clock(window->rings).now_us)
		return error_usage(error, "--history needs a clock that counts nanoseconds");

	window->history = (struct history){
		.time_ns = time_ms * 1000000,
		.size = size,
		.bundle_pages = (size_t)MIN(MAX(size / step, FEWEST_BUNDLE_PAGES), most),
		.bundler = bundler_new(&window->layout),
	};
	for (uint32_t index = 0; index < window->rings->count; index++)
		window->per_ring[index].most_pages = most + SPARE_PAGES;
	return window->history.bundler ? 0 : error_no_memory(error);
}

void history_drop_bundles(struct ring_window *kept, size_t count)
{
	if (!count)
		return;

	for (size_t i = 0; i < count; i++) {
		kept->bundle_memory -= bundle_extent(kept->bundles[i]).memory;
		bundle_release(kept->bundles[i]);
	}
	kept->bundle_count -= count;
	kept->has_aged = true;
	memmove((void *)kept->bundles, (void *)(kept->bundles + count),
		kept->bundle_count * sizeof(struct bundle *));
}

/* Takes over the caller's hold. */
static bool append_bundle(struct ring_window *kept, struct bundle *bundle)
{
	if (!ARRAY_APPEND(kept->bundles, kept->bundle_count, bundle)) {
		bundle_release(bundle);
		return false;
	}
	kept->bundle_memory += bundle_extent(bundle).memory;
	return true;
}

static void reverse_bundles(struct ring_window *kept)
{
	for (size_t i = 0; i < kept->bundle_count / 2; i++) {
		struct bundle *newer = kept->bundles[i];

		kept->bundles[i] = kept->bundles[kept->bundle_count - 1 - i];
		kept->bundles[kept->bundle_count - 1 - i] = newer;
	}
}

/* Pages can be in a bundle and on their own too: a dump held them, or the daemon died. */
void history_find_bundles(const struct window *window, struct ring_window *kept, uint64_t oldest)
{
	struct page_label newest = stored_page_label(kept->pages[kept->count - 1]);
	uint64_t least = stored_page_label(kept->pages[0]).first - 1, most = newest.first - 1;
	size_t doubled = 0;

	while (most >= oldest) {
		struct bundle *bundle = bundle_find(window->store, &window->layout, newest.ring,
						    MAX(least, oldest), most);

		if (!bundle || !append_bundle(kept, bundle))
			break;
		least = most = bundle_extent(bundle).first - 1;
	}

	while (kept->bundle_count &&
	       stored_page_label(kept->pages[doubled]).last <= bundle_extent(kept->bundles[0]).last)
		doubled++;
	window_release_pages(kept, doubled);
	reverse_bundles(kept);
}

uint64_t window_time_of_piece(const struct window *window, const struct ring_window *kept,
			      size_t piece)
{
	struct page_cursor page;

	if (piece < kept->bundle_count)
		return bundle_extent(kept->bundles[piece]).begins_at;

	page_open(&page, &window->layout,
		  stored_page_bytes(kept->pages[piece - kept->bundle_count]));
	return page.timestamp;
}

/* Time counts back from the newest event, so a pause or a stop keeps what came before it. */
static uint64_t find_horizon(const struct window *window)
{
	uint64_t newest = 0;

	for (uint32_t index = 0; index < window->rings->count; index++) {
		const struct ring_window *kept = &window->per_ring[index];

		if (kept->count)
			newest = MAX(newest, page_last_time(&window->layout,
							    stored_page_bytes(
								    kept->pages[kept->count - 1])));
	}
	return subtract_or_zero(newest, window->history.time_ns);
}

/* A piece goes only when the next begins before the horizon, so every ring reaches back to it. */
static void age_by_time(const struct window *window)
{
	uint64_t horizon = find_horizon(window);

	for (uint32_t index = 0; index < window->rings->count; index++) {
		struct ring_window *kept = &window->per_ring[index];
		size_t pieces = kept->bundle_count + kept->count, old = 0;

		while (old + 1 < pieces && window_time_of_piece(window, kept, old + 1) < horizon)
			old++;
		if (old > kept->bundle_count)
			window_keep_newest(kept, pieces - old);
		else
			history_drop_bundles(kept, old);
	}
}

/* The ring that would reach furthest back without its oldest bundle; or NULL. */
static struct ring_window *find_oldest(const struct window *window)
{
	struct ring_window *oldest = NULL;

	for (uint32_t index = 0; index < window->rings->count; index++) {
		struct ring_window *kept = &window->per_ring[index];

		if (kept->bundle_count &&
		    (!oldest || window_time_of_piece(window, kept, 1) <
					window_time_of_piece(window, oldest, 1)))
			oldest = kept;
	}
	return oldest;
}

uint64_t history_memory(const struct window *window)
{
	uint64_t memory = 0;

	for (uint32_t index = 0; index < window->rings->count; index++)
		memory += window->per_ring[index].bundle_memory +
			  (uint64_t)window->per_ring[index].count * window->layout.size;
	return memory;
}

void history_age_by_size(struct window *window)
{
	uint64_t limit = (window->pinned ? 2 : 1) * window->history.size;
	struct ring_window *oldest;

	while (history_memory(window) > limit && (oldest = find_oldest(window))) {
		history_drop_bundles(oldest, 1);
		window->history.has_been_full = true;
	}
}

static bool has_room(const struct window *window, uint64_t size)
{
	return account_room(window->account) >= size &&
	       (page_store_unused_reserve(window->store) >= size || memory_to_spare() >= 2 * size);
}

/* Dropping a bundle that a dump holds would free nothing. The ring then keeps what it can. */
bool history_make_room(struct window *window)
{
	uint64_t needed =
		2 * (uint64_t)(window->history.bundle_pages + SPARE_PAGES) * window->layout.size;

	while (!has_room(window, needed)) {
		struct ring_window *oldest = find_oldest(window);

		if (!oldest)
			return account_room(window->account) >= needed;
		if (bundle_is_shared(oldest->bundles[0]))
			return false;
		history_drop_bundles(oldest, 1);
	}
	return true;
}

/* The newest page stays as it is: it may be joined, and its label has the ring's counts. */
bool history_bundle_if_due(struct window *window, struct ring_window *kept)
{
	struct bundle *bundle;

	if (kept->count <= window->history.bundle_pages)
		return false;

	bundle = bundle_pack(window->history.bundler, window->store, kept->pages, kept->count - 1);
	if (bundle && append_bundle(kept, bundle))
		window_release_pages(kept, kept->count - 1);
	else
		window_keep_newest(kept, 1);
	history_age_by_size(window);
	return true;
}

/*
 * The kernel puts the count of a loss into the page only if there is room. Otherwise it is the rise
 * of the ring's counter since the previous loss, provided that the counter stood still at both.
 */
struct stored_page *history_count_loss(struct window *window, struct ring_window *kept,
				       struct stored_page *page, const struct ring_stats *before)
{
	struct page_label label = stored_page_label(page);
	uint32_t earlier = kept->overrun_mark;
	struct stored_page *spill;
	struct page_cursor cursor;
	struct ring_stats after;

	page_open(&cursor, &window->layout, stored_page_bytes(page));
	if (!cursor.follows_loss)
		return NULL;

	ring_get_stats(&window->rings->all[label.ring], &after);
	kept->overrun_mark = after.overwritten == before->overwritten ?
				     FIRST_OVERRUN_MARK + (uint32_t)after.overwritten :
				     0;
	label.overrun_mark = kept->overrun_mark;
	stored_page_set_label(page, label);
	if (cursor.lost || !earlier || !kept->overrun_mark || !kept->count)
		return NULL;

	spill = page_store_take(window->store);
	if (!spill)
		return NULL;

	page_forget_loss(&window->layout, stored_page_bytes(page));
	if (!page_add_loss(&window->layout, stored_page_bytes(page), kept->overrun_mark - earlier,
			   stored_page_bytes(spill))) {
		stored_page_release(spill);
		return NULL;
	}

	/* The page keeps only its first event. */
	label.first = label.last = ++kept->last_number;
	label.read_before++;
	stored_page_set_label(spill, label);
	return spill;
}

bool window_drain_ring(struct window *window, uint32_t index)
{
	GUARD(&window->lock);
	uint64_t last_number = window->per_ring[index].last_number;
	bool incomplete = window->incomplete;

	/* What is not read now stays in the ring, and is not missing from a later dump. */
	window_read_ring(window, index, UINT64_MAX);
	window->incomplete = incomplete;
	return window->per_ring[index].last_number != last_number;
}

void window_age(struct window *window)
{
	GUARD(&window->lock);

	if (!window->pinned)
		age_by_time(window);
}

void history_walk_back(const struct window *window, const struct ring_window *kept,
		       bool (*visit)(void *context, struct page_cursor *page), void *context)
{
	struct page_cursor page;

	for (size_t i = kept->bundle_count; i--;) {
		const uint8_t *pages = bundle_unpack(window->history.bundler, kept->bundles[i]);

		for (size_t j = bundle_extent(kept->bundles[i]).pages; pages && j--;) {
			page_open(&page, &window->layout, pages + j * window->layout.size);
			if (!visit(context, &page))
				return;
		}
	}
}

static bool count_pids_in_piece(const struct window *window, const struct ring_window *kept,
				size_t piece, struct counts *pids)
{
	const uint8_t *pages;

	if (piece >= kept->bundle_count)
		return page_count_pids(&window->layout,
				       stored_page_bytes(kept->pages[piece - kept->bundle_count]),
				       pids) >= 0;

	pages = bundle_unpack(window->history.bundler, kept->bundles[piece]);
	for (size_t i = 0; pages && i < bundle_extent(kept->bundles[piece]).pages; i++)
		if (page_count_pids(&window->layout, pages + i * window->layout.size, pids) < 0)
			return false;
	return pages != NULL;
}

int window_count_old_pids(struct window *window, struct counts *pids)
{
	GUARD(&window->lock);
	uint64_t until =
		subtract_or_zero(rings_read_clock(window->rings).now, window->history.time_ns);

	for (uint32_t index = 0; index < window->rings->count; index++) {
		const struct ring_window *kept = &window->per_ring[index];

		for (size_t piece = 0; piece < kept->bundle_count + kept->count &&
				       window_time_of_piece(window, kept, piece) <= until;
		     piece++)
			if (!count_pids_in_piece(window, kept, piece, pids))
				return -1;
	}
	return 0;
}
