/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the files of the window share. */
#ifndef FLYREC_CAPTURE_WINDOW_PRIVATE_H
#define FLYREC_CAPTURE_WINDOW_PRIVATE_H

#include "base/thread.h"
#include "capture/window.h"

struct ring_window {
	struct stored_page **pages; /* the oldest first */
	size_t count;
	size_t ringful;
	uint64_t last_number;	 /* of the pages that have been read */
	uint64_t crowded_out;	 /* events since the last snapshot */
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
	struct page_store *store;
	uint64_t reserve; /* bytes that window_share() reserves in the store */
	bool pinned;
	bool erased;
	bool read_by_other;
	bool incomplete;
};

/* Gives @kept its list of pages, unless it has one. Returns false without memory. */
bool window_make_list(struct ring_window *kept);
void window_keep_newest(struct ring_window *kept, size_t count);

/* As window_read_rings(), for one who holds the lock. */
void window_read_locked(struct window *window);

#endif
