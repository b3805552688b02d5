/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Arrays that grow by one item at a time. */
#ifndef FLYREC_BASE_ARRAY_H
#define FLYREC_BASE_ARRAY_H

#include <stdlib.h>

/*
 * Returns @items with room for one more than @count, or NULL and leaves it as it is. An array that
 * grows only through this doubles, so it can be full only when its count is a power of two.
 */
static inline void *array_make_room(void *items, size_t count, size_t item_size)
{
	if (count & (count - 1))
		return items;
	return reallocarray(items, count ? 2 * count : 1, item_size);
}

#endif
