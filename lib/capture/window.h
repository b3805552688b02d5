/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A flight session's most recent events. They wait in the kernel's rings, and reading takes them
 * out, so what was last read is kept here and goes into the next dump too. Nothing here does file
 * I/O. One thread reads a window; others may measure and check it.
 */
#ifndef FLYREC_CAPTURE_WINDOW_H
#define FLYREC_CAPTURE_WINDOW_H

#include "base/budget.h"
#include "file/pages.h"
#include "kernel/ring.h"
#include "status/progress.h"

/* The window at one moment. It shares pages with the window, and can outlive it. */
struct snapshot {
	uint64_t time;	    /* by monotonic_ns() */
	uint64_t begins_at; /* by monotonic_ms(): from when every CPU is covered; 0 for the start */
	uint64_t now_us;    /* by the rings' clock; 0 if that does not count nanoseconds */
	struct checkpoint *counts; /* its losses are events that never got into the ring */
	uint32_t stream_count;
	struct pages streams[];
};

struct window;

/* Its pages, and those of its snapshots, are charged to @account. */
struct window *window_new(const struct rings *rings, const struct page_layout *layout,
			  struct account *account, struct error *error);
void window_free(struct window *window);

/* The memory of one whole window, on the CPUs that are online. */
uint64_t window_size(const struct window *window);

/* Whether the account has room for what waits in the rings. */
bool window_fits(const struct window *window);

/* Moves what the rings hold into memory. */
void window_read_rings(struct window *window);

/* Checking warns of an erasure or another reader. Accepting takes a change as the session's own. */
void window_check_counters(struct window *window, struct progress *progress);
void window_accept_counters(struct window *window);

/* Keeps what the window holds from ageing out until window_unpin(), at twice the memory. */
void window_pin(struct window *window);
void window_unpin(struct window *window);

/* Returns NULL without memory. */
struct snapshot *window_snapshot(struct window *window);
void snapshot_free(struct snapshot *snapshot);

/* Drops the pages whose events are all older than @milliseconds. False if the clock cannot tell. */
bool snapshot_keep_last(struct snapshot *snapshot, struct page_layout layout,
			uint64_t milliseconds);

/* Updates the window's figures in the status, unless a snapshot is being taken. */
void window_measure(struct window *window, struct progress *progress);

#endif
