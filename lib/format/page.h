/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Ring-buffer pages as they lie in a file. */
#ifndef FLYREC_FORMAT_PAGE_H
#define FLYREC_FORMAT_PAGE_H

#include <stdbool.h>
#include <stdint.h>

struct page_layout {
	bool big_endian;
	uint32_t commit_size; /* the kernel's long */
	uint32_t data_offset;
	uint32_t size;
};

struct page_summary {
	uint64_t timestamp;
	uint32_t used; /* bytes of records */
	uint32_t events;
};

bool page_size_is_valid(uint32_t size);

/* Reads the layout from the text of header_page. */
bool page_layout_parse(const char *header_page, bool big_endian, struct page_layout *layout);

/* Counts a page's events. Returns false for a page that is blank or malformed. */
bool page_summarize(const struct page_layout *layout, const uint8_t *page,
		    struct page_summary *summary);

#endif
