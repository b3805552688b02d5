/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/counts.h"

#include <string.h>

#include "base/macros.h"

uint64_t *counts_place(struct counts *counts, uint32_t key)
{
	uint64_t **leaf = &counts->leaves[key / COUNTS_PER_LEAF];

	if (!*leaf)
		*leaf = calloc(COUNTS_PER_LEAF, sizeof(**leaf));
	return *leaf ? &(*leaf)[key % COUNTS_PER_LEAF] : NULL;
}

uint64_t counts_add(struct counts *counts, uint32_t key)
{
	uint64_t *count = counts_place(counts, key);

	return count ? ++*count : 0;
}

static size_t rank(struct count count, struct count *highest, size_t found, size_t room)
{
	size_t place = found;

	while (place && highest[place - 1].value < count.value)
		place--;
	if (place == room)
		return found;

	found = MIN(found + 1, room);
	memmove(&highest[place + 1], &highest[place], (found - place - 1) * sizeof(*highest));
	highest[place] = count;
	return found;
}

size_t counts_highest(const struct counts *counts, struct count *highest, size_t room)
{
	size_t found = 0;

	for (uint32_t leaf = 0; leaf < ARRAY_SIZE(counts->leaves); leaf++) {
		for (uint32_t i = 0; counts->leaves[leaf] && i < COUNTS_PER_LEAF; i++) {
			struct count count = { leaf * COUNTS_PER_LEAF + i,
					       counts->leaves[leaf][i] };

			if (count.value)
				found = rank(count, highest, found, room);
		}
	}

	return found;
}

void counts_clear(struct counts *counts)
{
	for (size_t i = 0; i < ARRAY_SIZE(counts->leaves); i++) {
		free(counts->leaves[i]);
		counts->leaves[i] = NULL;
	}
}
