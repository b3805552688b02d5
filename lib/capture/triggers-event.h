/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A session's triggers on events: which of the alarm's records stands for which of them. */
#ifndef FLYREC_TRIGGERS_EVENT_H
#define FLYREC_TRIGGERS_EVENT_H

#include "capture/detection.h"
#include "capture/setup.h"

struct event_triggers;

/* Adds their events to @events. @alarm is where their filters are tried. */
struct event_triggers *event_triggers_open(const struct setup *setup, struct instance *alarm,
					   struct trigger_events *events, struct error *error);
void event_triggers_close(struct event_triggers *triggers);

/* A module that is loaded again gives its events new ids. */
void event_triggers_refresh(struct event_triggers *triggers);

void event_triggers_match(const struct event_triggers *triggers, const struct trace_event *record,
			  const struct detection_listener *listener);

#endif
