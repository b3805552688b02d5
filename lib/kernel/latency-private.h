/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How each kind of operation is timed. */
#ifndef FLYREC_KERNEL_LATENCY_PRIVATE_H
#define FLYREC_KERNEL_LATENCY_PRIVATE_H

#include "kernel/latency.h"

struct latency_method {
	const char *name;
	const char *opening;
	const char *closing;
	const char *opening_key; /* the fields by which the two events are paired */
	const char *closing_key;
	const char *condition; /* on the opening event, beside the user's; or NULL */

	/* An event after which a stored start is void, and its key; or NULL. */
	const char *voiding;
	const char *voiding_key;

	const char *pid; /* the closing event's field; NULL for the opening event's task */
	const char
		*fields; /* of the synthetic event: the pid, and others; types must match by name */
	const char *parameters; /* the closing event's fields that fill the others */
	uint32_t table_size;
};

const struct latency_method *latency_method(enum latency_kind kind);

#endif
