/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The time of day along a trace's clock. A "date" is in nanoseconds since 1970. The offset between
 * the two clocks is interpolated between points, and two points of one time are a step.
 */
#ifndef FLYREC_FORMAT_WALL_CLOCK_H
#define FLYREC_FORMAT_WALL_CLOCK_H

#include <stdint.h>

#include "base/buffer.h"

#define WALL_CLOCK_LABEL "Time of day: "
#define NANOSECONDS UINT64_C(1000000000)

struct wall_point {
	uint64_t time;
	uint64_t date;
};

/* Initialise to zero. Without points, the time of day is unknown. */
struct wall_clock {
	uint32_t count;
	struct wall_point *points;
};

static inline int64_t wall_point_offset(struct wall_point point)
{
	return (int64_t)(point.date - point.time);
}

/* Ignores a point that is out of order. These two return -1 without memory, and change nothing. */
int wall_clock_add(struct wall_clock *clock, struct wall_point point);
int wall_clock_copy(struct wall_clock *to, const struct wall_clock *from);
void wall_clock_clear(struct wall_clock *clock);

/* If drift has made many points, drops the one that is missed least. Steps always stay. */
void wall_clock_thin_out(struct wall_clock *clock);

/* Drops the points that no time from @time on depends on. */
void wall_clock_forget_before(struct wall_clock *clock, uint64_t time);

/* These two need a clock with points. */
uint64_t wall_clock_date(const struct wall_clock *clock, uint64_t time);

/*
 * Appends, as uint64_t, the times at which it was @date: several if the clock was set back. A date
 * that the clock skipped gives the time of that step.
 */
void wall_clock_times(const struct wall_clock *clock, uint64_t date, struct buffer *times);

/* With @padded the text seldom changes its length, so that it can be rewritten in place. */
void wall_clock_encode(const struct wall_clock *clock, bool padded, struct buffer *out);
int wall_clock_decode(const char *text, struct wall_clock *clock);

#endif
