/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/lanes.h"

void lanes_init(struct lanes *lanes, struct queue *queue, uint32_t ring_count, size_t page_size)
{
	*lanes = (struct lanes){ .queue = queue,
				 .page_size = page_size,
				 .count = MIN(MAX(ring_count, 1), queue_lanes(queue)) };
	lanes->shared = ring_count > lanes->count;
}

static void submit(struct lanes *lanes, uint32_t lane)
{
	if (lanes->batches[lane])
		queue_submit(lanes->queue, lanes->batches[lane]);
	lanes->batches[lane] = NULL;
}

static void submit_others(struct lanes *lanes, uint32_t kept)
{
	for (uint32_t lane = 0; lane < lanes->count; lane++)
		if (lane != kept)
			submit(lanes, lane);
}

static bool is_full(const struct lanes *lanes, const struct batch *batch)
{
	return batch->capacity - batch->size < lanes->page_size;
}

struct batch *lanes_batch(struct lanes *lanes, uint32_t ring, uint64_t deadline)
{
	uint32_t lane = lanes->merged ? 0 : ring % lanes->count;
	struct batch **batch = &lanes->batches[lane];

	if (*batch && is_full(lanes, *batch))
		submit(lanes, lane);
	if (!*batch)
		*batch = queue_take_empty(lanes->queue, 0);
	if (*batch)
		return *batch;

	/* The other lanes may have the only batches that there are. */
	submit_others(lanes, lane);
	*batch = queue_take_empty(lanes->queue, deadline);
	return *batch;
}

uint64_t lanes_held(const struct lanes *lanes)
{
	uint64_t held = 0;

	for (uint32_t lane = 0; lane < lanes->count; lane++)
		held += lanes->batches[lane] ? lanes->batches[lane]->size : 0;
	return held;
}

/* Where rings take turns, the next one's pages might not fit in one piece. */
static bool is_due(const struct lanes *lanes, const struct batch *batch, uint64_t most)
{
	return batch->size > most / lanes->count || is_full(lanes, batch) ||
	       (lanes->shared && batch->run_count > 1 && batch->size > batch->capacity / 2);
}

void lanes_submit_over(struct lanes *lanes, uint64_t most)
{
	for (uint32_t lane = 0; lane < lanes->count; lane++)
		if (lanes->batches[lane] && is_due(lanes, lanes->batches[lane], most))
			submit(lanes, lane);
}

void lanes_merge(struct lanes *lanes)
{
	submit_others(lanes, 0);
	lanes->merged = true;
}

void lanes_submit_checkpoint(struct lanes *lanes, struct checkpoint *checkpoint)
{
	lanes->batches[0]->checkpoint = checkpoint;
	submit(lanes, 0);
	lanes->merged = false;
}
