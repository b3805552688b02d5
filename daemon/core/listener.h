/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Listening Unix sockets, and who has connected to them. */
#ifndef FLYREC_DAEMON_CORE_LISTENER_H
#define FLYREC_DAEMON_CORE_LISTENER_H

#include "base/credentials.h"

/*
 * Replaces a dead daemon's socket, and nothing else. @group may be -1. Errors name @setting as the
 * way to choose another path. Returns a descriptor.
 */
int listener_open(const char *path, gid_t group, const char *setting, struct error *error);

/* @pid may be NULL. The caller clears @peer, after a failure too. */
int listener_identify(int fd, struct credentials *peer, pid_t *pid, struct error *error);

#endif
