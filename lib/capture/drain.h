/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The thread that empties the rings into the queue. It decides when to move pages, to make a
 * checkpoint and to end a file, and never touches the disk.
 */
#ifndef FLYREC_CAPTURE_DRAIN_H
#define FLYREC_CAPTURE_DRAIN_H

#include "capture/coverage-log.h"
#include "capture/queue.h"
#include "kernel/tasks.h"
#include "status/progress.h"

struct drain_setup {
	const struct rings *rings;
	struct tasks *tasks; /* or NULL */
	struct page_layout layout;
	uint64_t poll_interval_us; /* 0 to be woken by the kernel */
	bool urgent;		   /* take the lowest real-time priority, if permitted */
	bool copies;		   /* the queue is in memory */
	uint64_t sync_interval_ms;
	uint64_t rotate_size;  /* of a file's pages on disk; 0 for no limit, like the time */
	uint64_t rotate_slack; /* allowed excess, so that a file ends at one time on all CPUs */
	uint64_t rotate_time_ms;
	struct queue *queue;
	struct progress *progress;
	struct coverage_log *coverage;

	/* For a resumed session, arrays with an entry for each ring; else NULL. */
	const struct ring_position *positions;
	const struct cpu_counts *in_earlier_files;
	uint64_t file_began; /* by monotonic_ms(), or 0 for now */
};

struct drain;

struct drain *drain_start(const struct drain_setup *setup, struct error *error);

/* Asks for a rotation. Requests that arrive before the drain acts are merged into one. */
void drain_rotate(struct drain *drain, const struct file_order *order);

/* Changes the limit on a file's pages, after its header has grown or shrunk. */
void drain_set_rotate_size(struct drain *drain, uint64_t size);

/* Whether a requested rotation still has to take its pages from the rings. */
bool drain_is_rotating(struct drain *drain);

/* Call with tracing off. Queues the remaining pages and the last checkpoint. Accepts NULL. */
void drain_stop(struct drain *drain);

/* Likewise, but tracing stays on, and what waits in the rings is not lost. Returns file_began. */
uint64_t drain_suspend(struct drain *drain, struct ring_position *positions);

#endif
