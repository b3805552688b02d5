/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which events the user wants out of some traces. */
#ifndef FLYREC_QUERY_QUERY_H
#define FLYREC_QUERY_QUERY_H

#include "base/cpus.h"
#include "base/strlist.h"
#include "query/moment.h"

/* Zeroed, it asks for everything. */
struct query {
	struct moment from;
	struct moment to;
	struct moment around;
	struct moment at;
	struct moment against;
	uint64_t span; /* these two are nanoseconds, or 0 */
	uint64_t last;

	struct strlist picks;	/* "event", "exclude" or "filter", and its value, in turn */
	struct strlist tasks;	/* pids, and names that may be globs */
	struct strlist victims; /* likewise */
	bool has_cpus;
	struct cpus cpus;
};

/* @flags holds the flags' long names and their values in turn. Names every mistake. */
int query_parse(struct query *query, const struct strlist *flags, struct error *error);
void query_clear(struct query *query);

bool query_limits_time(const struct query *query);
bool query_limits_events(const struct query *query);

#endif
