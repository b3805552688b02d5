/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Who is at the other end of a connection, as the kernel tells it. */
#ifndef FLYREC_DAEMON_VARLINK_PEER_H
#define FLYREC_DAEMON_VARLINK_PEER_H

#include "base/credentials.h"

/* The caller clears @peer, after a failure too. */
int peer_identify(int fd, struct credentials *peer, struct error *error);

/* 0 if it is not known. */
pid_t peer_pid(int fd);

/* Root, the daemon's own user, and the members of @group. */
bool peer_is_allowed(const struct credentials *peer, gid_t group);

#endif
