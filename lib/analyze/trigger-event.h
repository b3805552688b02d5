/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the event that made a trigger fire: the matching one that is nearest to its time. */
#ifndef FLYREC_ANALYZE_TRIGGER_EVENT_H
#define FLYREC_ANALYZE_TRIGGER_EVENT_H

#include "read/trace-set.h"

struct trigger_search;

/* Returns NULL for a set without a trigger, or with one that is no event, such as pressure. */
struct trigger_search *trigger_search_new(const struct trace_set *set);
/* These three accept NULL. */
void trigger_search_free(struct trigger_search *search);
void trigger_search_offer(struct trigger_search *search, const struct trace_event *event);
/* Returns NULL if none has matched. */
const struct trace_event *trigger_search_result(const struct trigger_search *search);

#endif
