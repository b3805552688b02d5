/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Consecutive pages of one ring, compressed together into slots of the page store. A bundle never
 * changes, so a history and its snapshots share it. docs/file-format.md has the layout.
 */
#ifndef FLYREC_CAPTURE_BUNDLE_H
#define FLYREC_CAPTURE_BUNDLE_H

#include "capture/page-store.h"

struct bundle;

/* Times are by the trace's clock. */
struct bundle_extent {
	uint64_t first; /* these two are the pages' numbers */
	uint64_t last;
	uint64_t begins_at;
	size_t pages;
	uint64_t memory;
};

/* The working memory to make and unpack bundles. For one thread at a time. */
struct bundler;

/* Returns NULL without memory. */
struct bundler *bundler_new(const struct page_layout *layout);
void bundler_free(struct bundler *bundler);

/* Returns a bundle that is held once, or NULL without memory. The caller keeps the pages. */
struct bundle *bundle_pack(struct bundler *bundler, struct page_store *store,
			   struct stored_page *const *pages, size_t count);

/* The pages, valid until the next use of @bundler. NULL without memory, or if they are damaged. */
const uint8_t *bundle_unpack(struct bundler *bundler, const struct bundle *bundle);

/*
 * Holds the newest whole bundle of @ring that an earlier daemon left, and whose last page has a
 * number from @least to @most. Returns NULL if there is none.
 */
struct bundle *bundle_find(struct page_store *store, const struct page_layout *layout,
			   uint32_t ring, uint64_t least, uint64_t most);

struct bundle_extent bundle_extent(const struct bundle *bundle);

/* These are for any thread. */
void bundle_hold(struct bundle *bundle);
void bundle_release(struct bundle *bundle);
bool bundle_is_shared(const struct bundle *bundle);

#endif
