/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Socket activation, sd_notify and the watchdog. Without systemd, these do nothing. */
#ifndef FLYREC_DAEMON_CORE_SYSTEMD_H
#define FLYREC_DAEMON_CORE_SYSTEMD_H

#include "core/loop.h"

/* The listening socket that the daemon was started with, or -1. */
int systemd_socket(void);

/* Feeds the watchdog from the loop, so that it fires if the loop hangs. *@timer is NULL if none. */
int systemd_feed_watchdog(struct loop *loop, struct event **timer, struct error *error);

void systemd_tell(const char *state);
void systemd_ask_for_time(uint64_t milliseconds);

#endif
