/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The rights of a session's owner, when no client is there to show them. */
#ifndef FLYREC_DAEMON_SESSIONS_OWNER_H
#define FLYREC_DAEMON_SESSIONS_OWNER_H

#include "sessions/session.h"

/*
 * Keeps @session from starting until it has the groups that the user database gives its owner now.
 * It fails if the owner may no longer use the daemon.
 */
int owner_check(struct session *session, struct error *error);

#endif
