/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The times at which a CPU missed its ticks. No event says that a CPU stood still. */
#ifndef FLYREC_ANALYZE_TICKS_H
#define FLYREC_ANALYZE_TICKS_H

#include "analyze/intervals.h"

/* The kernel's HZ is from 100 to 1000. */
#define LONGEST_TICK_MS 10

/* Of one CPU. Initialise to zero. Only ticks.c touches the fields but the first. */
struct ticks {
	struct intervals missed; /* they mean something only if the CPU was not idle */

	uint64_t last_event;
	uint64_t last_tick;
	size_t longest; /* the place plus 1 of the longest silence since that tick, and the last
			   switch */
	uint64_t distances[LONGEST_TICK_MS + 1]; /* counts, by milliseconds */
};

/* Returns false without memory. */
bool ticks_note_event(struct ticks *ticks, uint64_t time);
/* After the same event's ticks_note_event(). */
void ticks_note_tick(struct ticks *ticks, uint64_t time);
void ticks_note_switch(struct ticks *ticks);
/* At a hole. */
void ticks_forget(struct ticks *ticks);

/* Before @ticks->missed is used. @machine has had the ticks of all CPUs, and nothing else; or is
 * NULL. */
void ticks_finish(struct ticks *ticks, const struct ticks *machine);
void ticks_clear(struct ticks *ticks);

#endif
