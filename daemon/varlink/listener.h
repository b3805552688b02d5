/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The listening socket, when systemd does not provide it. */
#ifndef FLYREC_DAEMON_VARLINK_LISTENER_H
#define FLYREC_DAEMON_VARLINK_LISTENER_H

#include <sys/types.h>

#include "base/error.h"

/* Replaces a dead daemon's socket, and nothing else. @group may be -1. Returns a descriptor. */
int listener_open(const char *path, gid_t group, struct error *error);

void listener_remove(const char *path);

#endif
