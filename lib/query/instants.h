/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The places in some sources that a moment can mean. */
#ifndef FLYREC_QUERY_INSTANTS_H
#define FLYREC_QUERY_INSTANTS_H

#include "query/moment.h"
#include "read/sources.h"

struct instant {
	const struct source_file *source; /* whose clock was used */
	uint64_t time;
	uint64_t slack; /* a report rounds, so its timestamp stands for this much on either side */
};

struct instants {
	struct instant *all;
	size_t count;
};

/* Fails if no source can tell where @moment is. The caller clears @instants in any case. */
int instants_find(struct sources *sources, const struct moment *moment, struct instants *instants,
		  struct error *error);
/* Keeps only those that lie nearest to a source's events. */
void instants_keep_nearest(struct instants *instants, const struct sources *sources);
void instants_clear(struct instants *instants);

#endif
