/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Events in a buffer, named system:name. A borrowed buffer's changes are noted for undoing. */
#ifndef FLYREC_KERNEL_EVENTS_H
#define FLYREC_KERNEL_EVENTS_H

#include "base/strlist.h"
#include "kernel/instance.h"

/* Adds to @events, and sorts it. */
int events_get_enabled(const struct instance *instance, struct strlist *events,
		       struct error *error);

int events_enable(struct instance *instance, const struct strlist *events, struct error *error);

/*
 * Gives the filter to those of @events that have its fields, as the kernel does for a system, and
 * counts the others in *@unfiltered. If none has, the error is the kernel's explanation.
 */
int events_set_filter(struct instance *instance, const struct strlist *events, const char *filter,
		      size_t *unfiltered, struct error *error);

int events_add_trigger(struct instance *instance, const struct strlist *events, const char *trigger,
		       struct error *error);

/* The path of an event's @file, from its buffer's directory. */
void event_path(const char *event, const char *file, char path[PATH_MAX]);

#endif
