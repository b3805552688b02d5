/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Follows the time of day against a buffer's clock, through drift and steps. Thread-safe. */
#ifndef FLYREC_CAPTURE_TIME_OF_DAY_H
#define FLYREC_CAPTURE_TIME_OF_DAY_H

#include "kernel/instance.h"

struct time_of_day;

/* Returns NULL without memory. */
struct time_of_day *time_of_day_new(void);
void time_of_day_free(struct time_of_day *day);

/* Replaces the points by those of an earlier file, and measures no more until it is told to. */
void time_of_day_restore(struct time_of_day *day, const struct wall_clock *known);

/* Begins to measure. A clock that counts ticks gives no points. */
int time_of_day_follow(struct time_of_day *day, const struct instance *instance,
		       struct error *error);

/* Readable when the machine's clock has been set, until the next measurement; or -1. */
int time_of_day_step_fd(const struct time_of_day *day);

/* Returns the two clocks as they are now, or zeros if that is unknown. */
struct wall_point time_of_day_measure(struct time_of_day *day);

/* The buffer's time at a recent moment of monotonic_ns(), or 0 if that is unknown. */
uint64_t time_of_day_trace_time(struct time_of_day *day, uint64_t moment_ns);

/* Copies what is known so far, if it can. With @closing it ends with the latest measurement. */
void time_of_day_get(struct time_of_day *day, bool closing, struct wall_clock *clock);
/* A number that changes when a point is added. */
uint64_t time_of_day_edition(struct time_of_day *day);

void time_of_day_forget_before(struct time_of_day *day, uint64_t moment_ms);

#endif
