/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The daemon's signals, taken on the event loop. */
#ifndef FLYREC_DAEMON_SIGNALS_H
#define FLYREC_DAEMON_SIGNALS_H

#include "daemon.h"

/* Keeps signals waiting from now on, so that an early one neither kills the daemon nor is lost. */
void signals_hold(void);

int signals_open(struct daemon *daemon, struct error *error);
void signals_close(struct signals *signals);

#endif
