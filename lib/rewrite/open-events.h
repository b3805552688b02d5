/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds a cut's context: the events that began a wait, a request or a call which is open at its
 * start. */
#ifndef FLYREC_REWRITE_OPEN_EVENTS_H
#define FLYREC_REWRITE_OPEN_EVENTS_H

#include "analyze/visibility.h"

typedef int open_event_fn(void *context, const struct trace_event *event, struct error *error);

/* Gives them to @take, each stack after its switch. @set has a lead-in, and @visibility has not
 * been used.
 */
int open_events_find(const struct trace_set *set, struct visibility *visibility,
		     open_event_fn *take, void *context, struct error *error);

#endif
