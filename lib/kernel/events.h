/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Events in a buffer, named system:name. A borrowed buffer's changes go in the undo log. */
#ifndef FLYREC_KERNEL_EVENTS_H
#define FLYREC_KERNEL_EVENTS_H

#include "base/text.h"
#include "kernel/instance.h"

#define MARKER_EVENT "ftrace:print"

struct event_type;

/* Adds to @events, and sorts it. */
int events_get_enabled(const struct instance *instance, struct strlist *events,
		       struct error *error);

int events_enable(struct instance *instance, const struct strlist *events, struct error *error);

/* Only for an instance of the session's own. */
int events_disable(struct instance *instance, const struct strlist *events, struct error *error);

/*
 * Gives the filter to those of @events that have its fields, as the kernel does for a system, and
 * counts the others in *@unfiltered. If none has, the error is the kernel's explanation.
 */
int events_set_filter(struct instance *instance, const struct strlist *events, const char *filter,
		      size_t *unfiltered, struct error *error);

/* For one event. An empty @filter removes the event's. */
int event_set_filter(struct instance *instance, const char *event, const char *filter,
		     struct error *error);

int event_add_trigger(struct instance *instance, const char *event, const char *trigger,
		      struct error *error);

/* set_event also lists an event that only has a trigger. A predicate for strlist_remove_if(). */
bool event_is_only_triggered(const char *event, const void *instance);

/* Leaves @filter empty if the event has none. */
int event_get_filter(const struct instance *instance, const char *event, struct buffer *filter,
		     struct error *error);
int event_get_id(const struct instance *instance, const char *event, uint32_t *id,
		 struct error *error);

/* The id and the fields, without the format's text. Free the result with event_type_free(). */
struct event_type *event_get_type(const struct instance *instance, const char *event,
				  struct error *error);

int event_count_triggers(const struct instance *instance, const char *event, size_t *count,
			 struct error *error);

/* These are about the triggers that event_add_trigger() has added. */
bool event_has_trigger(const struct instance *instance, const char *event, const char *trigger);
int event_remove_trigger(struct instance *instance, const char *event, const char *trigger,
			 struct error *error);
bool event_has_own_triggers(const struct instance *instance, const char *event);
int event_restore_triggers(struct instance *instance, const char *event, struct error *error);

/*
 * The steps of adding and removing, for a trigger that comes and goes while its undo step stays.
 * Noting does not store the log, and returns -1 without memory. An absent trigger can be withdrawn.
 */
int event_note_trigger(struct instance *instance, const char *event, const char *trigger);
int event_write_trigger(const struct instance *instance, const char *event, const char *trigger,
			struct error *error);
int event_withdraw_trigger(const struct instance *instance, const char *event, const char *trigger,
			   struct error *error);

/* The path of an event's @file in @directory: an instance's path, or "" for a relative one. */
struct formatted event_path(const char *directory, const char *event, const char *file);

bool event_is_switched_on(const struct instance *instance, const char *event);
/* False if the event's module is not loaded. */
bool event_exists(const struct instance *instance, const char *event);

#endif
