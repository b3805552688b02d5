/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From the times that a query names to one range of one timeline's timestamps. */
#ifndef FLYREC_CONVERT_RANGE_H
#define FLYREC_CONVERT_RANGE_H

#include "convert/query.h"
#include "convert/sources.h"

/* Both ends are included. Times are by header_common_time(). */
struct range {
	size_t timeline;
	uint64_t from;
	uint64_t to;
};

/* Fails if the times fit nothing that the sources hold, or several things. */
int range_find(struct sources *sources, const struct query *query, struct range *range,
	       struct error *error);
bool range_touches(const struct range *range, const struct source *source);

#endif
