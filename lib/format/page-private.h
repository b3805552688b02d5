/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How the kernel encodes a page and its records. */
#ifndef FLYREC_FORMAT_PAGE_PRIVATE_H
#define FLYREC_FORMAT_PAGE_PRIVATE_H

#include "format/page.h"

#define PAGE_TIMESTAMP_SIZE 8
#define COMMIT_FOLLOWS_LOSS (1U << 31)
#define COMMIT_LOSS_IS_COUNTED (1U << 30)

/* The first word of a record, with the low bits of @delta. */
static inline uint64_t page_record_word(const struct page_layout *layout, enum record_type type,
					uint64_t delta)
{
	uint64_t low = delta & PAGE_LOW_27_BITS;

	return layout->big_endian ? (uint64_t)type << PAGE_DELTA_BITS | low : low << 5 | type;
}

/* Ends the page at @end. The @count of a loss, unless it is 0, needs room after that. */
void page_set_end(const struct page_layout *layout, uint8_t *page, uint32_t end, bool follows_loss,
		  uint64_t count);

#endif
