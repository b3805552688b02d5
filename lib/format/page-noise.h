/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Prepares pages for compression. Events repeat but for their times, each of which would cost the
 * compressor a match of its own. So times are blanked, and kept apart as small differences.
 */
#ifndef FLYREC_FORMAT_PAGE_NOISE_H
#define FLYREC_FORMAT_PAGE_NOISE_H

#include "format/page.h"

/* Each holds bytes with one distribution, so each is best compressed alone. */
enum noise_plane { NOISE_FIRST, NOISE_SECOND, NOISE_REST, NOISE_ADDRESSES, NOISE_PLANES };

/* Appends to @planes. The @size bytes of @pages may be anything. */
void page_noise_take(const struct page_layout *layout, uint8_t *pages, size_t size,
		     struct buffer planes[NOISE_PLANES]);

/* Undoes that. Returns false if @planes are not those of @pages. */
bool page_noise_restore(const struct page_layout *layout, uint8_t *pages, size_t size,
			struct buffer planes[NOISE_PLANES]);

#endif
