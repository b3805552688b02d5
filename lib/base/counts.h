/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Counters by number, such as a pid. Only the ranges that are used take memory. */
#ifndef FLYREC_BASE_COUNTS_H
#define FLYREC_BASE_COUNTS_H

#include <stddef.h>
#include <stdint.h>

#define COUNTS_LIMIT (4U * 1024 * 1024)
#define COUNTS_PER_LEAF 1024U

struct counts {
	uint64_t *leaves[COUNTS_LIMIT / COUNTS_PER_LEAF];
};

struct count {
	uint32_t key;
	uint64_t value;
};

/* For a @key below the limit. Returns the new count, or 0 without memory. */
uint64_t counts_add(struct counts *counts, uint32_t key);
/* Likewise, but returns the counter for the caller to set; or NULL. */
uint64_t *counts_place(struct counts *counts, uint32_t key);

/* Fills @highest with up to @room non-zero counters, highest first. Returns how many. */
size_t counts_highest(const struct counts *counts, struct count *highest, size_t room);

/* For any @key. */
static inline uint64_t counts_get(const struct counts *counts, uint32_t key)
{
	const uint64_t *leaf = key < COUNTS_LIMIT ? counts->leaves[key / COUNTS_PER_LEAF] : NULL;

	return leaf ? leaf[key % COUNTS_PER_LEAF] : 0;
}

void counts_clear(struct counts *counts);

#endif
