/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The events of a trace set that a query's -e, -f, -P and --cpus ask for. Threads can share it. */
#ifndef FLYREC_QUERY_SELECTION_H
#define FLYREC_QUERY_SELECTION_H

#include "query/query.h"
#include "read/track.h"

struct selection;

/* @query and @set must outlive it. It adds to @warnings. */
struct selection *selection_new(const struct query *query, const struct trace_set *set,
				struct strlist *warnings, struct error *error);
void selection_free(struct selection *selection);

/* For a cursor or a track. A stack trace is kept with the event that it follows. */
struct read_options selection_options(const struct selection *selection);

/* The pids that -P means, or NULL without it. */
const struct counts *selection_pids(const struct selection *selection);
bool selection_limits_types(const struct selection *selection);

/* Whether events of @type, which may be NULL, can be kept. Appends their filters to @filter. */
bool selection_has_type(const struct selection *selection, const struct event_type *type,
			struct buffer *filter);

/* Fails, with the times that do exist, if it has no event in the set's range. */
int selection_check_not_empty(const struct selection *selection, const struct sources *sources,
			      struct error *error);

#endif
