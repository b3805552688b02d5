/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A window at one moment. It shares its pages with the window, and must be freed before it. */
#ifndef FLYREC_CAPTURE_SNAPSHOT_H
#define FLYREC_CAPTURE_SNAPSHOT_H

#include "capture/page-store.h"
#include "file/pages.h"

/* Which of a ring's stored pages a snapshot holds, and what it has lost. */
struct snapshot_extent {
	uint64_t first; /* 0 if it holds none */
	uint64_t last;
	uint64_t lost;
	bool wrapped;
};

struct snapshot {
	uint64_t time;	    /* by monotonic_ns() */
	uint64_t begins_at; /* by monotonic_ms(): from when every CPU is covered; 0 for the start */
	uint64_t now_us;    /* by the rings' clock; 0 if that does not count nanoseconds */
	uint64_t cut_at;    /* by that clock, in nanoseconds: earlier events were not asked for */
	uint64_t crowded_out;	    /* the oldest events, for which the machine had no memory */
	struct checkpoint *counts;  /* losses: those, and events that the ring refused */
	struct stored_page ***held; /* for each ring */
	struct pages marked;	    /* replaces one of @streams, if it has a size */
	struct buffer marked_pages; /* those of them that are not the window's */
	uint8_t *cut_pages; /* for each ring: what is left of the page that was cut; or NULL */
	size_t page_size;
	uint32_t stream_count;
	struct pages streams[];
};

/* These return NULL, or -1, without memory. */
struct snapshot *snapshot_new(uint32_t stream_count, size_t page_size);
int snapshot_hold(struct snapshot *snapshot, uint32_t stream, struct stored_page *const *pages,
		  size_t count);
void snapshot_free(struct snapshot *snapshot);

struct snapshot_extent snapshot_extent(const struct snapshot *snapshot, uint32_t stream);

/* When its oldest event was, by monotonic_ms(); or 0 if it has none, or the clock does not tell. */
uint64_t snapshot_oldest_at(const struct snapshot *snapshot, struct page_layout layout);

/* Drops the events that are older than @milliseconds. False if the clock cannot tell. */
bool snapshot_keep_last(struct snapshot *snapshot, struct page_layout layout,
			uint64_t milliseconds);

/*
 * Adds a marker at the trigger's time, if the pages reach back to it. The ring cannot be given one:
 * it would come late, and not at all after a traceoff. @header has the formats.
 */
void snapshot_mark_trigger(struct snapshot *snapshot, const struct header *header,
			   struct page_layout layout, const struct firing *trigger);
/* What a dump writes for @stream. */
struct pages snapshot_pages(const struct snapshot *snapshot, uint32_t stream);

#endif
