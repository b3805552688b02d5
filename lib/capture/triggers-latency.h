/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A session's latency triggers. Their timers run in their own instance, and ring the alarm. */
#ifndef FLYREC_TRIGGERS_LATENCY_H
#define FLYREC_TRIGGERS_LATENCY_H

#include "capture/detection.h"
#include "capture/setup.h"

struct latency_triggers;

/* Starts the timers, or takes over those that run, and adds what they need to @events. */
struct latency_triggers *latency_triggers_open(const struct setup *setup,
					       struct trigger_events *events, struct error *error);
void latency_triggers_close(struct latency_triggers *triggers);

/* Ends the timer of a trigger that a change has removed. */
int latency_trigger_remove(const struct setup *setup, const struct trigger_spec *spec,
			   struct error *error);

/* Reports the slow operation that one of the alarm's records tells of, if it does. */
void latency_triggers_match(struct latency_triggers *triggers, const struct trace_event *record,
			    const struct detection_listener *listener);

/* Renews the kernel's tables when that is due, and warns of what they have missed. */
void latency_triggers_maintain(struct latency_triggers *triggers);
uint64_t latency_triggers_deadline(const struct latency_triggers *triggers);

#endif
