/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The events of an instance as they were set up, with their filters and triggers. Newer kernels
 * tell inotify nothing of writes under events/, so all of this is found by reading.
 */
#ifndef FLYREC_KERNEL_EVENT_BASELINE_H
#define FLYREC_KERNEL_EVENT_BASELINE_H

#include <event2/event.h>

#include "kernel/instance.h"

struct event_baseline;

/* Each name is that of the first such event, or NULL. */
struct event_differences {
	const char *disabled;
	const char *returned; /* its module was loaded again */
	const char *refiltered;
	const char *untriggered;
	bool all_disabled;
	bool newly_gone;   /* an event has gone with its module */
	bool more_enabled; /* than at the last comparison */
};

struct event_baseline *event_baseline_new(struct instance *instance, struct error *error);
void event_baseline_free(struct event_baseline *baseline);

/* Without @thorough, reads only a few of the filters, taking the filtered events in turn. */
void event_baseline_compare(struct event_baseline *baseline, bool thorough,
			    struct event_differences *found);

uint64_t event_baseline_fingerprint(const struct event_baseline *baseline);

/* Puts back what the last comparison found. */
int event_baseline_restore(struct event_baseline *baseline, struct error *error);

#endif
