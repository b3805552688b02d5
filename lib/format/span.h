/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which times a trace covers, found from the ends of its streams alone. */
#ifndef FLYREC_FORMAT_SPAN_H
#define FLYREC_FORMAT_SPAN_H

#include "format/trace.h"

/* Times are by header_common_time(). */
struct span {
	bool has_events;
	uint64_t first;
	uint64_t last;
	uint64_t complete_from; /* from then on, every CPU's events are there */
};

/* Damaged pages are passed over. */
int span_of_trace(struct trace *trace, struct span *span, struct error *error);

#endif
