/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The kernel's event filters, for events that are already in a file. libtraceevent's differ: they
 * compare without signs, lack globs, and take a misspelt field for false.
 */
#ifndef FLYREC_QUERY_FILTER_H
#define FLYREC_QUERY_FILTER_H

#include "read/trace-set.h"

struct filter;

/* A field that @type lacks is an error with the code ENOENT. */
struct filter *filter_new(const char *text, const struct trace_set *set,
			  const struct event_type *type, struct error *error);
void filter_free(struct filter *filter);

bool filter_matches(const struct filter *filter, const struct trace_event *event);

#endif
