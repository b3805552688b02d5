/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/lengths.h"

#include "base/macros.h"

/* Every third, then every ninth: a task's lengths often alternate, and seldom come in threes. */
#define THINNING 3

void lengths_add(struct lengths *lengths, uint64_t length)
{
	lengths->sum += length;
	lengths->second_longest = MAX(lengths->second_longest, MIN(lengths->longest, length));
	lengths->longest = MAX(lengths->longest, length);
	if (lengths->count++ < lengths->next_sample)
		return;

	if (lengths->sample_count == LENGTHS_SAMPLES) {
		lengths->sample_count = LENGTHS_SAMPLES / THINNING;
		for (size_t i = 0; i < lengths->sample_count; i++)
			lengths->samples[i] = lengths->samples[THINNING * i];
		lengths->skipped = THINNING * (lengths->skipped + 1) - 1;
	}
	lengths->samples[lengths->sample_count++] = length;
	lengths->next_sample = lengths->count + lengths->skipped;
}

static int compare_lengths(const void *one, const void *other)
{
	return compare_numbers(*(const uint64_t *)one, *(const uint64_t *)other);
}

uint64_t lengths_percentile(struct lengths *lengths, size_t percent)
{
	if (lengths->count < 3)
		return 0;

	qsort(lengths->samples, lengths->sample_count, sizeof(*lengths->samples), compare_lengths);
	return MIN(lengths->samples[lengths->sample_count * percent / 100],
		   lengths->second_longest);
}
