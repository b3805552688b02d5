/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Puts a marker that the kernel never had among the events of a page. */
#ifndef FLYREC_FORMAT_PAGE_INSERT_H
#define FLYREC_FORMAT_PAGE_INSERT_H

#include "format/page.h"

/*
 * Appends to @out the pages that replace @page, which is NULL for a page of the marker alone. The
 * marker has pid 0. Returns false if @header has no format for markers.
 */
bool page_insert_marker(const struct header *header, const struct page_layout *layout,
			const uint8_t *page, uint64_t timestamp, const char *text,
			struct buffer *out);

#endif
