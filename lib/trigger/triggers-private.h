/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The kinds of trigger that have a file of their own. triggers.c calls them. */
#ifndef FLYREC_TRIGGER_TRIGGERS_PRIVATE_H
#define FLYREC_TRIGGER_TRIGGERS_PRIVATE_H

#include "trigger/alarm.h"
#include "trigger/triggers.h"

/* An event may be listed several times, and then passes if any of its filters does. */
struct filtered_events {
	struct strlist events;
	struct strlist filters; /* one for each event; "" for none */
};

struct trigger_events {
	struct filtered_events alarm;	 /* enabled in the alarm instance */
	struct filtered_events recorded; /* in the main buffer, so that the file shows what fired */
};

/* enable.c. Each kind adds its events as it opens; then all are enabled. @filter may be NULL. */
int filtered_events_add(struct filtered_events *list, const char *event, const char *filter,
			struct error *error);
int trigger_events_enable(const struct trigger_events *events, const struct setup *setup,
			  struct error *error);
void trigger_events_clear(struct trigger_events *events);

/* event.c. Filters are tried in @alarm. Refresh after a module is reloaded, for its new ids. */
struct event_triggers *event_triggers_open(const struct setup *setup, struct instance *alarm,
					   struct trigger_events *events, struct error *error);
void event_triggers_close(struct event_triggers *triggers);
void event_triggers_refresh(struct event_triggers *triggers);
void event_triggers_match(const struct event_triggers *triggers, const struct trace_event *record,
			  const struct detection_listener *listener);

/* latency.c. Opening starts the timers, or takes over those that are running. */
struct latency_triggers *latency_triggers_open(const struct setup *setup,
					       struct trigger_events *events, struct error *error);
void latency_triggers_close(struct latency_triggers *triggers);
int latency_trigger_remove(const struct setup *setup, const struct trigger_spec *spec,
			   struct error *error);
void latency_triggers_match(struct latency_triggers *triggers, const struct trace_event *record,
			    const struct detection_listener *listener);

/* Renews the kernel's tables that are due, without disk I/O, and warns of what they have missed. */
void latency_triggers_maintain(struct latency_triggers *triggers);
uint64_t latency_triggers_deadline(const struct latency_triggers *triggers);

/* app.c */
void app_triggers_look(struct app_inbox *inbox, struct capture *capture,
		       const struct detection_listener *listener);

/* exit.c. These work as their namesakes in triggers.h do. */
struct exit_triggers *exit_triggers_open(const struct setup *setup, struct trigger_events *events,
					 struct error *error);
void exit_triggers_close(struct exit_triggers *exits);
int exit_triggers_arm(struct exit_triggers *exits, struct error *error);
void exit_triggers_save(const struct exit_triggers *exits, struct processes *copy);
void exit_triggers_restore(struct exit_triggers *exits, const struct processes *processes);
size_t exit_triggers_descriptor_count(const struct exit_triggers *exits);
uint64_t exit_triggers_prepare_wait(const struct exit_triggers *exits, struct pollfd *polled);
void exit_triggers_look(struct exit_triggers *exits, const struct pollfd *polled, bool everything,
			const struct detection_listener *listener);

/* Appends a kernel filter that is true if @field is one of @names. */
void exits_add_filter(const char *field, const struct strlist *names, struct buffer *filter);

#endif
