/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A flight session's most recent events. They wait in the kernel's rings, and reading takes them
 * out, so what was last read is kept here and goes into the next dump too. Nothing here does file
 * I/O. One thread uses a window; only window_measure() may be called from others.
 */
#ifndef FLYREC_RECORD_WINDOW_H
#define FLYREC_RECORD_WINDOW_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "format/cpustat.h"
#include "format/page.h"
#include "kernel/ring.h"
#include "record/progress.h"

struct window_page {
	atomic_uint holders;
	uint8_t bytes[];
};

struct snapshot_stream {
	struct window_page **pages;
	size_t count;
	uint64_t refused; /* events that never got into the ring */
	char stats[CPUSTAT_KERNEL_SIZE];
};

/* The window at one moment. It shares pages with the window, and can outlive it. */
struct snapshot {
	uint64_t time;	 /* by monotonic_ns() */
	bool incomplete; /* memory ran out, or a ring could not be read or was erased */
	uint32_t stream_count;
	struct snapshot_stream streams[];
};

struct window;

struct window *window_new(const struct rings *rings, const struct page_layout *layout,
			  struct error *error);
void window_free(struct window *window);

/* Keeps what the window holds from ageing out until window_unpin(), at twice the memory. */
void window_pin(struct window *window);
void window_unpin(struct window *window);

/* Returns NULL without memory. */
struct snapshot *window_snapshot(struct window *window);
void snapshot_free(struct snapshot *snapshot);

/* Brings the report's figures for the window up to date, unless a snapshot is being taken. */
void window_measure(struct window *window, struct progress *progress);

#endif
