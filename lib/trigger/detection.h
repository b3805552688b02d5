/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What every kind of trigger reports when its condition is met. */
#ifndef FLYREC_TRIGGER_DETECTION_H
#define FLYREC_TRIGGER_DETECTION_H

#include "format/header.h"
#include "options/trigger-spec.h"

struct detection {
	enum trigger_kind kind;
	char text[HEADER_NOTE_SIZE];
	uint64_t time_ns; /* of the first occurrence, by monotonic_ns() */
	uint64_t count;
	uint32_t uid; /* who has asked for an app trigger */

	/* A marker or a traceoff is noticed by polling, and happened at some time after this. */
	uint64_t since_ns;
	const char *marker;  /* the text that it contains; or NULL */
	uint64_t trace_time; /* by the trace's clock, once dating.h has found it; or 0 */
};

struct detection_listener {
	void (*detected)(void *context, const struct detection *detection);
	void *context;
};

/* Reports one occurrence as "SPEC: DETAILS". A long spec is cut, so that the details fit. */
void detection_report(const struct detection_listener *listener, const struct trigger_spec *spec,
		      uint64_t time_ns, const char *details);

#endif
