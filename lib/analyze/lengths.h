/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What is usual among any number of lengths of time, from an even sample of them. */
#ifndef FLYREC_ANALYZE_LENGTHS_H
#define FLYREC_ANALYZE_LENGTHS_H

#include <stddef.h>
#include <stdint.h>

#define LENGTHS_SAMPLES 243

/* Initialise to zero. The first three fields may be read. */
struct lengths {
	uint64_t count;
	uint64_t sum;
	uint64_t second_longest;

	uint64_t longest;
	uint64_t skipped; /* between two samples */
	uint64_t next_sample;
	size_t sample_count;
	uint64_t samples[LENGTHS_SAMPLES];
};

void lengths_add(struct lengths *lengths, uint64_t length);

/* After the last length. Never the longest, which may be a stall; and 0 of fewer than three. */
uint64_t lengths_percentile(struct lengths *lengths, size_t percent);

#endif
