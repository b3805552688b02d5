/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the daemon owes systemd. All of it does nothing where there is none. */
#ifndef FLYREC_DAEMON_CORE_SYSTEMD_H
#define FLYREC_DAEMON_CORE_SYSTEMD_H

#include "daemon.h"

/* The listening socket that the daemon was started with, or -1. */
int systemd_socket(void);

/* Feeds the watchdog from the event loop, so that it barks if the loop hangs. */
int systemd_open(struct daemon *daemon, struct error *error);
void systemd_close(struct service *service);

void systemd_tell(const char *state);
void systemd_ask_for_time(uint64_t milliseconds);

#endif
