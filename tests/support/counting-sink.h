/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An output that only counts what it is given. It can play one that is slow, short or failing. */
#ifndef FLYREC_TESTS_SUPPORT_COUNTING_SINK_H
#define FLYREC_TESTS_SUPPORT_COUNTING_SINK_H

#include "output/sink.h"

struct counting_sink {
	struct sink sink;
	size_t page_size;
	uint64_t pages;
	uint64_t checksum; /* of each page's first byte, in order */
	unsigned int checkpoints;
	unsigned int checkpoints_after_loss;
	unsigned int rotations;

	size_t most_at_once; /* pages; 0 for no limit */
	uint64_t capacity;   /* pages, after which it is full */
	int full_errno;	     /* it fails with this when it is full, unless this is 0 */
	int gate_fd;	     /* it waits for a byte from here before it starts; or -1 */
};

void counting_sink_init(struct counting_sink *sink, size_t page_size);

#endif
