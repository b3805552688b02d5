/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From the times that a query names to one range of one boot's timestamps. */
#ifndef FLYREC_QUERY_RANGE_H
#define FLYREC_QUERY_RANGE_H

#include "query/query.h"
#include "read/sources.h"

/* Fails if the times fit nothing that the sources hold, or several things. */
int range_find(struct sources *sources, const struct query *query, struct range *range,
	       struct error *error);

#endif
