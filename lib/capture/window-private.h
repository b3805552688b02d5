/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the files of the window share. */
#ifndef FLYREC_CAPTURE_WINDOW_PRIVATE_H
#define FLYREC_CAPTURE_WINDOW_PRIVATE_H

#include "base/thread.h"
#include "capture/window.h"

/* Besides its own pages, a ring has the one that is being read, and one that is partly written. */
#define SPARE_PAGES 2

#define FIRST_OVERRUN_MARK 1

/* A ring's pieces are its bundles and then its pages, the oldest first. */
struct ring_window {
	struct bundle **bundles; /* only in a history, and never without a page after them */
	size_t bundle_count;
	uint64_t bundle_memory;
	struct stored_page **pages;
	size_t count;
	size_t most_pages; /* unless the window is pinned */
	size_t ringful;
	uint64_t last_number;	 /* of the pages that have been read */
	uint64_t crowded_out;	 /* events since the last snapshot */
	bool has_aged;		 /* it does not reach back to the session's start */
	struct ring_stats stats; /* when it was last read */
	struct ring_stats seen;	 /* when it was last read or checked */
	uint64_t refused;	 /* as of the last snapshot */

	/* FIRST_OVERRUN_MARK plus the overwritten events that came before the last page; or 0. */
	uint32_t overrun_mark;
};

/* All zeros in a plain window. */
struct history {
	uint64_t time_ns;
	uint64_t size;
	size_t bundle_pages;
	struct bundler *bundler;
	bool has_been_full;
};

struct window {
	pthread_mutex_t lock;
	const struct rings *rings;
	struct page_layout layout;
	struct ring_window *per_ring;
	struct account *account;
	struct page_store *store;
	struct history history;
	uint64_t reserve; /* bytes that window_share() reserves in the store */
	bool pinned;
	bool erased;
	bool read_by_other;
	bool incomplete;
};

/* Gives @kept its list of pages, unless it has one. Returns false without memory. */
bool window_make_list(struct ring_window *kept);

/* Ages the ring. If a page goes, so do all bundles. */
void window_keep_newest(struct ring_window *kept, size_t count);

/* Releases the oldest @count pages, and leaves the bundles alone. */
void window_release_pages(struct ring_window *kept, size_t count);

/* Gives @kept the loaded pages and bundles that @wanted spans, as far as they follow one another.
 */
void window_find_pieces(const struct window *window, struct ring_window *kept,
			struct page_label wanted, size_t most_pages);

/* The numbers of the first and the last page. @kept must have some. */
struct page_label window_span(const struct ring_window *kept);

/* When the piece with that index begins, by the trace's clock. */
uint64_t window_time_of_piece(const struct window *window, const struct ring_window *kept,
			      size_t piece);

/* These are for one who holds the lock. Reading a ring takes at most @share of new memory. */
void window_read_locked(struct window *window);
void window_read_ring(struct window *window, uint32_t index, uint64_t share);

/* Adds the loaded bundles before @kept's pages, back to page number @oldest at most. */
void history_find_bundles(const struct window *window, struct ring_window *kept, uint64_t oldest);

/* Returns whether there is memory to read and bundle a bundle's worth of pages. */
bool history_make_room(struct window *window);

/* Gives a @page that follows a loss its count. Returns a new page if its events no longer fit. */
struct stored_page *history_count_loss(struct window *window, struct ring_window *kept,
				       struct stored_page *page, const struct ring_stats *before);

/* Returns whether the ring had enough pages for a bundle. */
bool history_bundle_if_due(struct window *window, struct ring_window *kept);
void history_drop_bundles(struct ring_window *kept, size_t count);
void history_age_by_size(struct window *window);
uint64_t history_memory(const struct window *window);

/* As window_walk_back(), for the bundles of one ring. */
void history_walk_back(const struct window *window, const struct ring_window *kept,
		       bool (*visit)(void *context, struct page_cursor *page), void *context);

#endif
