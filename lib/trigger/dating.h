/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Finds when a polled trigger fired. The kernel only counts markers, and keeps no time of a
 * traceoff, so the trace must tell: by the first new marker, or by its last event. A detection of
 * another kind, or one whose event is not found, keeps the time at which it was noticed.
 */
#ifndef FLYREC_TRIGGER_DATING_H
#define FLYREC_TRIGGER_DATING_H

#include "trigger/detection.h"
#include "capture/capture.h"
#include "capture/window.h"

/* Both searches set the detection's time_ns and trace_time. */
void dating_search_window(struct detection *detection, const struct capture *capture,
			  struct window *window);

/* Takes no event out of the rings, but is slow: the kernel prints all that they hold. */
void dating_search_rings(struct detection *detection, const struct capture *capture);

#endif
