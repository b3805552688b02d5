/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The times at which a CPU missed its ticks. No event says that a CPU stood still. */
#ifndef FLYREC_ANALYZE_TICKS_H
#define FLYREC_ANALYZE_TICKS_H

#include "analyze/intervals.h"

/* The kernel's HZ is from 100 to 1000. */
#define LONGEST_TICK_MS 10

/* Of one CPU. Initialise to zero. Only ticks.c touches the fields but the first. */
struct ticks {
	struct intervals missed; /* plain intervals; they mean something only if it was not idle */

	uint64_t last_event;
	uint64_t last_tick;
	struct interval silence;		 /* the longest since that tick */
	uint64_t distances[LONGEST_TICK_MS + 1]; /* counts, by milliseconds */
};

void ticks_note_event(struct ticks *ticks, uint64_t time);
/* After the same event's ticks_note_event(). Returns false without memory. */
bool ticks_note_tick(struct ticks *ticks, uint64_t time);
void ticks_note_switch(struct ticks *ticks);
/* At a hole. */
void ticks_forget(struct ticks *ticks);

/* Before @ticks->missed is used. */
void ticks_finish(struct ticks *ticks);
void ticks_clear(struct ticks *ticks);

#endif
