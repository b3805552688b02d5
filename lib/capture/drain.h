/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The thread that moves pages from every ring into the queue. It never touches the disk. */
#ifndef FLYREC_CAPTURE_DRAIN_H
#define FLYREC_CAPTURE_DRAIN_H

#include "capture/queue.h"
#include "kernel/tasks.h"
#include "status/progress.h"

struct drain_setup {
	const struct rings *rings;
	struct tasks *tasks; /* or NULL */
	struct page_layout layout;
	uint64_t poll_interval_us; /* 0 to be woken by the kernel */
	bool urgent;		   /* it takes the lowest real-time priority, if it may */
	uint64_t sync_interval_ms;
	uint64_t rotate_size;  /* of a file's pages; 0 for no limit, like the time */
	uint64_t rotate_slack; /* by which a file may pass that, so that it ends at one time on all
				  CPUs */
	uint64_t rotate_time_ms;
	struct queue *queue;
	struct progress *progress;
};

struct drain;

struct drain *drain_start(const struct drain_setup *setup, struct error *error);

/* Asks for a boundary between two files. Requests that come together make one. */
void drain_rotate(struct drain *drain, const struct file_order *order);

/* For when the header has grown or shrunk. */
void drain_set_rotate_size(struct drain *drain, uint64_t size);

/* Whether the pages before a boundary that was asked for have yet to be taken. */
bool drain_is_rotating(struct drain *drain);

/* For when tracing is off: queues all that is left and the last checkpoint. Accepts NULL. */
void drain_stop(struct drain *drain);

#endif
