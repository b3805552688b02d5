/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Pressure stalls: of the machine by the kernel's monitors, and of one cgroup by its counters. */
#ifndef FLYREC_TRIGGER_PRESSURE_H
#define FLYREC_TRIGGER_PRESSURE_H

#include "options/trigger-spec.h"

/* Returns a descriptor that polls as POLLPRI, at most once a window, when stalls exceed @limit. */
int pressure_open(const struct pressure_limit *limit, struct error *error);

/*
 * A monitor on a cgroup needs write access to it and ends with it, and on older kernels, removing
 * the cgroup frees memory that poll() still uses. So a cgroup's total is sampled instead.
 */
int pressure_read_total(const struct pressure_limit *limit, const char *cgroup, uint64_t *total_us,
			struct error *error);

/* Enough for the longest window, with ten samples a second. Zero it to begin. */
struct pressure_history {
	struct pressure_sample {
		uint64_t time_ms;
		uint64_t total_us;
	} samples[128];
	size_t count; /* of all that were added; only the latest are kept */
	uint64_t quiet_until;
};

/* Returns the stall within the window if that passes @limit, at most once a window; else 0. */
uint64_t pressure_history_add(struct pressure_history *history, const struct pressure_limit *limit,
			      struct pressure_sample sample);

#endif
