/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Moves pages from the rings into batches, by splice or by read. It only runs in the drain's
 * thread, which decides when to move and when a file ends.
 */
#ifndef FLYREC_CAPTURE_PAGE_MOVER_H
#define FLYREC_CAPTURE_PAGE_MOVER_H

#include "capture/counters.h"
#include "capture/queue.h"

struct page_target {
	/* The bytes of pages that the current file still takes. May end that file first. */
	uint64_t (*room)(void *context, uint32_t ring);
	/* Waits for a batch with room for a page of @ring. */
	struct batch *(*batch)(void *context, uint32_t ring);
	void *context;
};

struct page_mover;

/* Moves from the rings of @counters, and counts there. With @copies, the batches are memory. */
struct page_mover *page_mover_new(struct counters *counters, struct page_layout layout, bool copies,
				  struct page_target target, struct error *error);
void page_mover_free(struct page_mover *mover);

/* Moves the pages that the kernel has filled, a ringful at most. Returns whether there were any. */
bool page_mover_move_full(struct page_mover *mover, uint32_t index);

/* Likewise, for a ring that is readable and gave none: a partly read page may be in the way. */
bool page_mover_unblock(struct page_mover *mover, uint32_t index);

/* Also moves the page that is being filled. */
void page_mover_move_all(struct page_mover *mover, uint32_t index);

/* Fails the session, and moves no more pages. */
void page_mover_fail(struct page_mover *mover, const struct error *error);
bool page_mover_has_failed(const struct page_mover *mover);

#endif
