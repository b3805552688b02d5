/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The thread that empties a history's rings into its window. The session's own thread cannot: it
 * waits for the kernel's locks for longer than a busy ring lasts.
 */
#ifndef FLYREC_CAPTURE_HISTORY_DRAIN_H
#define FLYREC_CAPTURE_HISTORY_DRAIN_H

#include "capture/capture.h"
#include "capture/window.h"
#include "options/settings.h"

struct history_drain;

struct history_drain *history_drain_start(struct window *window, const struct capture *capture,
					  const struct settings *settings, struct error *error);

/* Also frees it. Accepts NULL. */
void history_drain_stop(struct history_drain *drain);

#endif
