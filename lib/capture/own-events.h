/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The recorder is traced like any other task, except where that would feed on itself: where saving
 * events makes more of them than it saves, or where acting on a trigger fires the trigger.
 */
#ifndef FLYREC_CAPTURE_OWN_EVENTS_H
#define FLYREC_CAPTURE_OWN_EVENTS_H

#include "capture/capture.h"
#include "options/settings.h"

/* Call it once the buffers have their events and tracers. */
int own_events_limit(const struct capture *capture, const struct settings *settings,
		     struct error *error);

/* Appends the filter with which a trigger listens to @event. The user's @filter may be NULL. */
void own_events_trigger_filter(const struct settings *settings, const char *event,
			       const char *filter, struct buffer *out);

#endif
