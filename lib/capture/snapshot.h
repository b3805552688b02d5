/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A window at one moment. It shares its pages with the window, and must be freed before it. */
#ifndef FLYREC_CAPTURE_SNAPSHOT_H
#define FLYREC_CAPTURE_SNAPSHOT_H

#include "capture/bundle.h"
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
	uint64_t crowded_out;	   /* the oldest events, for which the machine had no memory */
	struct checkpoint *counts; /* losses: those, and events that the ring refused */
	struct page_layout layout;
	uint32_t stream_count;
	struct snapshot_ring *rings;
	struct unpacked_bundle *unpacked; /* NULL without bundles */
	struct counts *pids;		  /* of its events, after the survey; NULL without memory */
};

/* These return NULL, or -1, without memory. A ring's bundles come before its pages. */
struct snapshot *snapshot_new(uint32_t stream_count, const struct page_layout *layout);
int snapshot_hold(struct snapshot *snapshot, uint32_t stream, struct bundle *const *bundles,
		  size_t bundle_count, struct stored_page *const *pages, size_t count);
void snapshot_free(struct snapshot *snapshot);

struct snapshot_extent snapshot_extent(const struct snapshot *snapshot, uint32_t stream);

/*
 * Counts each page's events and their pids. Call it before all that follows. If a bundle cannot be
 * unpacked, its ring begins after it, and this returns false.
 */
bool snapshot_survey(struct snapshot *snapshot);

/* When its oldest event was, by monotonic_ms(); or 0 if it has none, or the clock does not tell. */
uint64_t snapshot_oldest_at(const struct snapshot *snapshot);

/* Drops the events that are older than @milliseconds. False if the clock cannot tell. */
bool snapshot_keep_last(struct snapshot *snapshot, uint64_t milliseconds);

/*
 * Adds a marker at the trigger's time, if the pages reach back to it. The ring cannot be given one:
 * it would come late, and not at all after a traceoff. @header has the formats.
 */
void snapshot_mark_trigger(struct snapshot *snapshot, const struct header *header,
			   const struct firing *trigger);

/* What a dump writes for @stream. Only one thread may read a snapshot's pages. */
struct dump_pages snapshot_pages(const struct snapshot *snapshot, uint32_t stream);

#endif
