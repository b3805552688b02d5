/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One CPU's ring buffer in an instance. */
#ifndef FLYREC_KERNEL_RING_H
#define FLYREC_KERNEL_RING_H

#include <stddef.h>
#include <sys/types.h>

#include "kernel/instance.h"

#define RING_UNREADABLE "cannot read the kernel's buffer"

struct ring_counters;

struct ring {
	int data_fd;  /* polls readable at the watermark; POLLERR while the CPU has no ring */
	int stats_fd; /* both are -1 for a number that no CPU can have */

	bool was_online; /* when the ring was opened; other CPUs' rings take no memory */
	bool splices;	 /* false for a persistent ring, which gives nothing to splice */

	struct ring_counters *counters; /* widens a 32-bit kernel's counts, which wrap around */

	/* The caller sets these. */
	uint64_t size;
	bool erased_when_read; /* the kernel wipes the last boot's counts with its last event */
	bool shared;	       /* adopted: may have been read before, and is never turned off */
	bool follows_crash;    /* its next page gets a mark for the events that died: */
	uint64_t died;	       /* so many, or an unknown number if 0 */
};

struct rings {
	struct ring *all;
	uint32_t count;
};

struct ring_stats {
	uint64_t read;	  /* events that readers took */
	uint64_t lost;	  /* events that were overwritten or refused */
	uint64_t waiting; /* events in the ring */
	uint64_t waiting_bytes;
	uint64_t overwritten; /* included in @lost */
	uint64_t oldest_us;   /* these two are 0 with a clock that does not count nanoseconds */
	uint64_t now_us;
	uint64_t now; /* the clock was at least this, in its own unit, and at most @now_at_most */
	uint64_t now_at_most;
	char text[512];
};

/* How far a session has come in a ring, for another recorder to resume from. */
struct ring_position {
	uint64_t read; /* these three are since the session began */
	uint64_t lost;
	uint64_t bytes;
	uint64_t kernel_read; /* the ring's own counts at that moment */
	uint64_t kernel_lost;
	uint64_t kernel_waiting;
};

/*
 * Adds a ring for each CPU. The caller closes @rings, after a failure too. Open rings keep their
 * instance from being removed, and its tracer from being changed.
 */
int rings_open(struct rings *rings, const struct instance *instance, struct error *error);
void rings_close(struct rings *rings);
bool rings_hold_events(const struct rings *rings);

/*
 * These never wait. They return the bytes taken, 0 if there is nothing now, or -1 with errno set.
 * Splicing moves only pages that the kernel has left; reading also takes the page being written.
 */
ssize_t ring_splice(const struct ring *ring, int pipe_fd, size_t size);
ssize_t ring_read(const struct ring *ring, void *page, size_t page_size);
ssize_t ring_read_pages(const struct ring *ring, void *pages, size_t page_size, size_t count);

/* The counts of read and lost events go back only when the ring is erased. Thread-safe. */
int ring_get_stats(const struct ring *ring, struct ring_stats *stats);

/* The first ring's stats, which show the buffer's clock. Zeros if there is none, or on failure. */
struct ring_stats rings_read_clock(const struct rings *rings);

uint32_t ring_fill_percent(const struct ring *ring, const struct ring_stats *stats);

#endif
