/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The daemon's signals, as a descriptor for the event loop. */
#ifndef FLYREC_DAEMON_SIGNALS_H
#define FLYREC_DAEMON_SIGNALS_H

#include <signal.h>

/* Keeps signals waiting from now on, so that an early one neither kills the daemon nor is lost. */
void signals_hold(void);

/* Returns a signalfd, or -1 with errno set. */
int signals_open(void);

/* All that are pending. */
sigset_t signals_read(int fd);

#endif
