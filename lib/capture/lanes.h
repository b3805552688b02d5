/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The drain fills several batches at a time, each in a lane. A ring that has a lane to itself
 * reaches the disk in long runs, and with few hand-offs to the pump.
 */
#ifndef FLYREC_CAPTURE_LANES_H
#define FLYREC_CAPTURE_LANES_H

#include "capture/queue.h"

struct lanes {
	struct queue *queue;
	size_t page_size;
	uint32_t count;
	bool shared; /* there are more rings than lanes */
	bool merged;
	struct batch *batches[MOST_LANES];
};

void lanes_init(struct lanes *lanes, struct queue *queue, uint32_t ring_count, size_t page_size);

/* A batch with room for a page of that ring, or NULL if none is free by @deadline. */
struct batch *lanes_batch(struct lanes *lanes, uint32_t ring, uint64_t deadline);

/* The bytes that have not been submitted. */
uint64_t lanes_held(const struct lanes *lanes);

/* Submits the batches that are full, and those that have more than their share of @most bytes. */
void lanes_submit_over(struct lanes *lanes, uint64_t most);

/* Until the next checkpoint, all rings share the batch that will carry it. */
void lanes_merge(struct lanes *lanes);

/* Call it with the lanes merged, and after lanes_batch(). */
void lanes_submit_checkpoint(struct lanes *lanes, struct checkpoint *checkpoint);

#endif
