/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Packs the events of one stream into new pages. */
#ifndef FLYREC_FORMAT_PAGE_BUILDER_H
#define FLYREC_FORMAT_PAGE_BUILDER_H

#include "format/event.h"

/* Only page-builder.c touches the fields. */
struct page_builder {
	const struct page_layout *layout;
	uint8_t *page;
	uint32_t end; /* of the records; 0 while the page has none */
	uint64_t timestamp;
	bool follows_loss;
	uint64_t lost;
};

/* @page has room for one, and stays the caller's. */
void page_builder_init(struct page_builder *builder, const struct page_layout *layout,
		       uint8_t *page);

/* The page, which must be empty, follows a loss of @count events, or of an unknown number with 0.
 */
void page_builder_mark_loss(struct page_builder *builder, uint64_t count);

/* Returns false if @event needs a new page. One that came out of a page fits an empty one. */
bool page_builder_add(struct page_builder *builder, const struct trace_event *event);

/* Completes the page. Returns false if it is empty. The next event begins it anew. */
bool page_builder_finish(struct page_builder *builder);

#endif
