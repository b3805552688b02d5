/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The kernel's pressure-stall monitors. */
#ifndef FLYREC_KERNEL_PRESSURE_H
#define FLYREC_KERNEL_PRESSURE_H

#include "base/error.h"

struct pressure_limit {
	char resource[8]; /* "cpu", "memory" or "io" */
	uint64_t stall_ms;
	uint64_t window_ms;
};

/* Reads "RESOURCE STALL/WINDOW". */
int pressure_parse(const char *text, struct pressure_limit *limit, struct error *error);

/* Returns a descriptor that polls as POLLPRI, at most once a window, when stalls exceed @limit. */
int pressure_open(const struct pressure_limit *limit, struct error *error);

#endif
