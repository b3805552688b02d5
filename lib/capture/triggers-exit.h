/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A session's exit triggers. They have an alarm of their own, which no choice of tasks limits. */
#ifndef FLYREC_TRIGGERS_EXIT_H
#define FLYREC_TRIGGERS_EXIT_H

#include "capture/detection.h"
#include "capture/setup.h"
#include "kernel/exits.h"

struct exit_triggers;

/* Adds what the main buffer should record to @events. */
struct exit_triggers *exit_triggers_open(const struct setup *setup, struct trigger_events *events,
					 struct error *error);
void exit_triggers_close(struct exit_triggers *triggers);

int exit_triggers_arm(struct exit_triggers *triggers, struct error *error);

/* The processes that are being watched. */
struct exits *exit_triggers_watched(const struct exit_triggers *triggers);

/* These work as their namesakes in triggers.h do. */
size_t exit_triggers_descriptor_count(const struct exit_triggers *triggers);
uint64_t exit_triggers_prepare_wait(const struct exit_triggers *triggers, struct pollfd *polled);
void exit_triggers_look(struct exit_triggers *triggers, const struct pollfd *polled,
			bool everything, const struct detection_listener *listener);

#endif
