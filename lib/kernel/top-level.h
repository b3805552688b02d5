/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Notices what goes to the top-level buffer of a machine on which nobody traces there: markers,
 * trace_printk(), and a program that turns tracing off. Changes nothing.
 */
#ifndef FLYREC_KERNEL_TOP_LEVEL_H
#define FLYREC_KERNEL_TOP_LEVEL_H

#include "kernel/tracing.h"

struct top_level_state {
	bool idle; /* tracing is on, with neither a tracer nor an event */
	uint64_t written;
};

struct top_level_state top_level_read(const struct tracing *tracing);

/* Whether a buffer that was idle @before has been written to since, or turned off. */
bool top_level_was_used(const struct tracing *tracing, const struct top_level_state *before);

#endif
