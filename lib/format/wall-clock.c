/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/wall-clock.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

#define LINE_SIZE (sizeof(WALL_CLOCK_LABEL) + 2 * 20 + 1)
#define MOST_DRIFT_POINTS 14
#define PADDED_POINTS 16

static double offset_change(struct wall_point from, struct wall_point to)
{
	return (double)(int64_t)((to.date - to.time) - (from.date - from.time));
}

/* A damaged file can ask for any shift, and converting too large a double is undefined. */
static uint64_t shift_by(uint64_t value, double shift)
{
	return value + (uint64_t)(int64_t)MAX(-9e18, MIN(shift, 9e18));
}

static uint64_t date_between(struct wall_point from, struct wall_point to, uint64_t time)
{
	double share = to.time == from.time ?
			       1 :
			       (double)(time - from.time) / (double)(to.time - from.time);

	return shift_by(from.date + (time - from.time), offset_change(from, to) * share);
}

static void remove_points(struct wall_clock *clock, uint32_t first, uint32_t count)
{
	clock->count -= count;
	memmove(&clock->points[first], &clock->points[first + count],
		(clock->count - first) * sizeof(*clock->points));
}

void wall_clock_thin_out(struct wall_clock *clock)
{
	const struct wall_point *points = clock->points;
	uint32_t victim = 0, of_drift = 0;
	uint64_t least = UINT64_MAX;

	for (uint32_t i = 1; i + 1 < clock->count; i++) {
		uint64_t guess = date_between(points[i - 1], points[i + 1], points[i].time);
		uint64_t miss = MAX(guess, points[i].date) - MIN(guess, points[i].date);

		if (points[i].time == points[i - 1].time || points[i].time == points[i + 1].time)
			continue;
		of_drift++;
		if (miss < least) {
			least = miss;
			victim = i;
		}
	}
	if (of_drift > MOST_DRIFT_POINTS)
		remove_points(clock, victim, 1);
}

int wall_clock_add(struct wall_clock *clock, struct wall_point point)
{
	if (clock->count && point.time < clock->points[clock->count - 1].time)
		return 0;

	return ARRAY_APPEND(clock->points, clock->count, point) ? 0 : -1;
}

int wall_clock_copy(struct wall_clock *to, const struct wall_clock *from)
{
	struct wall_clock copy = { 0 };

	for (uint32_t i = 0; i < from->count; i++) {
		if (wall_clock_add(&copy, from->points[i]) < 0) {
			wall_clock_clear(&copy);
			return -1;
		}
	}
	wall_clock_clear(to);
	*to = copy;
	return 0;
}

void wall_clock_clear(struct wall_clock *clock)
{
	free(clock->points);
	*clock = (struct wall_clock){ 0 };
}

void wall_clock_forget_before(struct wall_clock *clock, uint64_t time)
{
	uint32_t old = 0;

	while (old + 1 < clock->count && clock->points[old + 1].time < time)
		old++;
	if (old)
		remove_points(clock, 0, old);
}

uint64_t wall_clock_date(const struct wall_clock *clock, uint64_t time)
{
	const struct wall_point *points = clock->points;
	size_t next = BISECT(clock->count, i, points[i].time <= time);

	if (next && next < clock->count)
		return date_between(points[next - 1], points[next], time);
	return time + (uint64_t)wall_point_offset(points[next ? next - 1 : 0]);
}

static void add_time(struct buffer *times, uint64_t time)
{
	buffer_add(times, &time, sizeof(time));
}

void wall_clock_times(const struct wall_clock *clock, uint64_t date, struct buffer *times)
{
	const struct wall_point *points = clock->points, *last = &points[clock->count - 1];

	if (date < points->date)
		add_time(times, subtract_or_zero(points->time, points->date - date));
	for (const struct wall_point *from = points; from < last; from++) {
		const struct wall_point *to = from + 1;
		double share;

		if (date < from->date || date >= to->date)
			continue;
		share = (double)(date - from->date) / (double)(to->date - from->date);
		add_time(times, to->time == from->time ?
					from->time :
					shift_by(from->time + (date - from->date),
						 -offset_change(*from, *to) * share));
	}
	if (date >= last->date)
		add_time(times, last->time + (date - last->date));
}

void wall_clock_encode(const struct wall_clock *clock, bool padded, struct buffer *out)
{
	for (uint32_t i = 0; i < clock->count; i++)
		buffer_printf(out, WALL_CLOCK_LABEL "%*" PRIu64 " %*" PRIu64 "\n", padded ? 20 : 0,
			      clock->points[i].time, padded ? 20 : 0, clock->points[i].date);
	if (padded)
		buffer_fill(out, ' ',
			    (size_t)(round_up(clock->count, PADDED_POINTS) - clock->count) *
				    LINE_SIZE);
}

int wall_clock_decode(const char *text, struct wall_clock *clock)
{
	for (struct line line = { 0 }; text_next_line(text, &line);) {
		struct wall_point point;
		char *rest;

		if (!text_starts_with(line.start, WALL_CLOCK_LABEL))
			continue;

		point.time = strtoull(line.start + strlen(WALL_CLOCK_LABEL), &rest, 10);
		point.date = strtoull(rest, &rest, 10);
		if (*rest == '\n' && wall_clock_add(clock, point) < 0)
			return -1;
	}
	return 0;
}
