/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Memory for the pages that a window has read from its rings. It is a file in shared memory, and
 * each page has a label there, so the next daemon finds them however this one ends.
 * docs/file-format.md has the layout.
 */
#ifndef FLYREC_CAPTURE_PAGE_STORE_H
#define FLYREC_CAPTURE_PAGE_STORE_H

#include "base/budget.h"
#include "format/page.h"

struct page_store;
struct stored_page;

/* A ring's pages are numbered as they are read. Joining pages gives one with several numbers. */
struct page_label {
	uint64_t first;
	uint64_t last;
	uint64_t read_before; /* the ring's count of read events; in a bundle, the slot's index */
	uint32_t ring;
	uint32_t overrun_mark; /* see struct ring_window */
	bool is_bundle;	       /* the slot holds no page, but a part of several compressed ones */
};

/* Loads what @dir_fd holds already. With -1, or without room there, the memory is private. */
struct page_store *page_store_open(int dir_fd, const struct page_layout *layout,
				   struct account *account, struct error *error);

/* Leaves the file as it is. All pages become invalid. Accepts NULL. */
void page_store_close(struct page_store *store);

/* From now on, releasing a page leaves it in the file. */
void page_store_freeze(struct page_store *store);

/* The bytes of pages that are held, and of those that the reserve has room for besides. */
uint64_t page_store_used(struct page_store *store);
uint64_t page_store_unused_reserve(struct page_store *store);

/*
 * Makes all pages outlast this process: creates the file again if @dir_fd lacks it, and moves
 * private pages there. Only for the thread that fills pages. Fails with errno set.
 */
int page_store_share(struct page_store *store, int dir_fd);

/* Keeps room in the file for @size bytes of pages, held ones included. Fails with errno set. */
int page_store_reserve(struct page_store *store, uint64_t size);

/* Returns an empty page without a label, held once; or NULL if the account or memory runs out. */
struct stored_page *page_store_take(struct page_store *store);

/*
 * Holds the loaded pages of @wanted's ring that follow one another up to its last number, or with
 * UINT64_MAX up to the newest, and back to its first number at most. Returns their count.
 */
size_t page_store_find_run(struct page_store *store, struct page_label wanted,
			   struct stored_page **oldest_first, size_t most);

/*
 * The @count loaded slots of @ring's bundles that end at page @last or earlier: the newest bundle
 * first, and the slots of each in their order.
 */
struct stored_page *const *page_store_find_bundles(struct page_store *store, uint32_t ring,
						   uint64_t last, size_t *count);

/* Releases the loaded pages that nobody has asked for. */
void page_store_end_loading(struct page_store *store);

/* These two are for any thread. Releasing accepts NULL. */
void stored_page_hold(struct stored_page *page);
void stored_page_release(struct stored_page *page);

uint8_t *stored_page_bytes(const struct stored_page *page);
struct page_label stored_page_label(const struct stored_page *page);
void stored_page_set_label(struct stored_page *page, struct page_label label);

#endif
