/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Socket activation, sd_notify, the descriptor store and the watchdog; no-ops without systemd. */
#ifndef FLYREC_DAEMON_CORE_SYSTEMD_H
#define FLYREC_DAEMON_CORE_SYSTEMD_H

#include "core/loop.h"

/* The listening socket that the daemon was started with, or -1. */
int systemd_socket(void);

/* After that call: a further listening socket, or -1. */
int systemd_socket_at(const char *path);

/* Has systemd keep @fd for the next daemon of a restart. Returns false if it keeps none. */
bool systemd_store(const char *name, int fd);

/* A new descriptor for what the last daemon has stored under @name, or -1. */
int systemd_fetch(const char *name);

/* Empties the store, whose descriptors keep their file systems busy. */
void systemd_empty_store(void);

/* Feeds the watchdog from the loop, so that it fires if the loop hangs. *@timer is NULL if none. */
int systemd_feed_watchdog(struct loop *loop, struct event **timer, struct error *error);

void systemd_tell(const char *state);
void systemd_ask_for_time(uint64_t milliseconds);

#endif
