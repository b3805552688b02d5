/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Wires the daemon's parts together, handles signals and reloads, and shuts down. */
#ifndef FLYREC_DAEMON_DAEMON_H
#define FLYREC_DAEMON_DAEMON_H

#include "sessions/runtime.h"

/* Runs until a shutdown is complete, and returns the exit status. Makes the loop. */
int daemon_run(struct runtime *runtime);

/* Blocks the daemon's signals, so that an early one neither kills the daemon nor is lost. */
void signals_hold(void);

#endif
