/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A flight session's most recent events. They wait in the kernel's rings, and reading takes them
 * out, so what was last read is kept here and goes into the next dump too. Nothing here does file
 * I/O. One thread steers a window; others may drain, measure and check it.
 *
 * A history is a window whose rings are drained all the time. It compresses the older pages, and a
 * ring that wraps is a loss in it.
 */
#ifndef FLYREC_CAPTURE_WINDOW_H
#define FLYREC_CAPTURE_WINDOW_H

#include "capture/snapshot.h"
#include "kernel/ring.h"
#include "status/progress.h"

struct window;

/*
 * The pages of the window and its snapshots are charged to @account, and kept in the directory
 * @store_fd, which may be -1. The window begins with the pages that an earlier daemon left there.
 */
struct window *window_new(const struct rings *rings, const struct page_layout *layout,
			  struct account *account, int store_fd, struct error *error);

/*
 * Makes a new window a history of @time_ms within @size. A recovery gives no time: it only saves
 * what there is.
 */
int window_keep_history(struct window *window, uint64_t time_ms, uint64_t size,
			struct error *error);

/* For a history: moves what one ring holds into memory. Returns whether it has read any. */
bool window_drain_ring(struct window *window, uint32_t index);

/* Drops what is older than a history's time, unless it is pinned. */
void window_age(struct window *window);

/* Counts the pids of at least the events that are older than a history's time. -1 on failure. */
int window_count_old_pids(struct window *window, struct counts *pids);

/* A snapshot that an earlier daemon took, or NULL. Only before window_begin(). */
struct snapshot *window_find_snapshot(struct window *window, const struct snapshot_extent *extents);

/* Call before reading. @positions, which may be NULL, are from window_locate(). */
void window_begin(struct window *window, const struct ring_position *positions, bool pinned);
void window_locate(struct window *window, struct ring_position *positions);
bool window_has_events(const struct window *window);

/*
 * Sets the room that window_share() reserves: enough for the next dump. That is twice as much if a
 * trigger @pins the window, and comes on top of the pages that waiting dumps hold.
 */
void window_plan_reserve(struct window *window, bool pins, bool dumps_wait);

/*
 * Keeps the pages and the reserve in @dir_fd; cheap if they are there. Returns 0; or, with
 * errno set, -1 if pages would die with the daemon, and 1 if only the reserve is lacking.
 */
int window_share(struct window *window, int dir_fd);

/* Leaves the pages in the store for the next daemon, also those of snapshots that are freed. */
void window_freeze(struct window *window);
void window_free(struct window *window);

/* The memory of one whole window, on the CPUs that are online. A history's size comes on top. */
uint64_t window_size(const struct window *window);

/* Whether the account has room for what waits in the rings. */
bool window_fits(const struct window *window);

/* Moves what the rings hold into memory. */
void window_read_rings(struct window *window);

/* Reads the rings, and visits each one's pages from the newest, until @visit returns false. */
void window_walk_back(struct window *window, bool (*visit)(void *context, struct page_cursor *page),
		      void *context);

/*
 * Checking warns of an erasure or another reader, and returns whether there was one. Accepting
 * takes a change as the session's own.
 */
bool window_check_counters(struct window *window, struct progress *progress);
void window_accept_counters(struct window *window);

/* Keeps what the window holds from ageing out until window_unpin(), at twice the memory. */
void window_pin(struct window *window);
void window_unpin(struct window *window);

/* Returns NULL without memory. A @temporary one leaves its losses for the next to count too. */
struct snapshot *window_snapshot(struct window *window, bool temporary);

/* Updates the window's figures in the status, unless a snapshot is being taken. */
void window_measure(struct window *window, struct progress *progress);

#endif
