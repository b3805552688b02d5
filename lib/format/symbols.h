/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Cuts a table of kernel symbols down to those that a reader needs to print a file's events. */
#ifndef FLYREC_FORMAT_SYMBOLS_H
#define FLYREC_FORMAT_SYMBOLS_H

#include "format/page.h"

struct symbols;

/* @header has the table and the formats, and must not change while the result lives. */
struct symbols *symbols_new(const struct header *header);
void symbols_free(struct symbols *symbols);

/* Keeps the symbols that the events of @page may refer to. */
void symbols_scan_page(struct symbols *symbols, const struct page_layout *layout,
		       const uint8_t *page);

/* Appends the lines that are kept. */
void symbols_encode(const struct symbols *symbols, struct buffer *out);

#endif
