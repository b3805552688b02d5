/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The conversions that other writers' options ask for: from a guest's clock to its host's
 * (TIME_SHIFT), and then from ticks to nanoseconds (TSC2NSEC). They round as trace-cmd does.
 */
#ifndef FLYREC_FORMAT_TIMEBASE_H
#define FLYREC_FORMAT_TIMEBASE_H

#include <stdint.h>

#include "base/buffer.h"

struct timebase_cpu;

/* A zeroed struct converts nothing. */
struct timebase {
	uint32_t tick_multiplier;
	uint32_t tick_shift;

	bool interpolates;
	uint32_t cpu_count;
	struct timebase_cpu *cpus;
};

/* Each replaces an earlier option of its kind. A payload under 16 bytes is ignored. */
void timebase_read_tsc2nsec(struct timebase *timebase, const struct buffer *payload,
			    bool big_endian);

/* Returns -1 with errno set: ENODATA if the payload is shorter than its counts say, or ENOMEM. */
int timebase_read_time_shift(struct timebase *timebase, const struct buffer *payload,
			     bool big_endian);

void timebase_clear(struct timebase *timebase);

uint64_t timebase_to_host(const struct timebase *timebase, uint32_t cpu, uint64_t time);
uint64_t timebase_to_nanoseconds(const struct timebase *timebase, uint64_t time);

#endif
