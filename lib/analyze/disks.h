/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Each disk's requests, and whose they are. The task that hands a request to the driver is often a
 * kernel thread, so the owner is the one that queued its first bio, or dirtied the file.
 */
#ifndef FLYREC_ANALYZE_DISKS_H
#define FLYREC_ANALYZE_DISKS_H

#include "analyze/clues.h"
#include "analyze/intervals.h"
#include "analyze/task-kind.h"
#include "analyze/timeline.h"

struct disk_request {
	struct interval end; /* requests overlap, so they are listed by the moment of their end */
	uint64_t duration;
	uint32_t sectors;
	int32_t owner; /* no pid unless it is positive */
};

/* What a disk did while a task waited for it. */
struct disk_load {
	uint64_t device;
	uint64_t requests;
	uint64_t slowest;
	int32_t owner; /* of most of them; 0 if that is not known */
};

/* Initialise to zero, and call disks_init(). Only disks.c touches the fields. */
struct disks {
	const struct trace_set *set;
	struct table devices;  /* a list of struct disk_request, by device */
	struct table origins;  /* by struct request_key */
	struct table dirtiers; /* pids, by inode */
	struct table jobs;     /* by a worker's pid */
};

void disks_init(struct disks *disks, const struct trace_set *set);
void disks_clear(struct disks *disks);

/* These return false without memory. @kind is that of the event's task, or the request's. */
bool disks_add_clue(struct disks *disks, const struct trace_event *event, const struct clue *clue,
		    enum task_kind kind);
/* Sets *@released to the time at which an I/O limit let the request go, or to 0. */
bool disks_add_request(struct disks *disks, const struct span *span, enum task_kind kind,
		       uint64_t *released);

/* Returns NULL for a disk without any. */
const struct intervals *disks_requests(const struct disks *disks, uint64_t device);

/*
 * Goes by the requests that ended during @wait. Without @device, it takes the disk that ended one
 * last. What a journal writes counts for @waiter.
 */
struct disk_load disks_find_load(const struct disks *disks, uint64_t device, struct interval wait,
				 int32_t waiter);

#endif
