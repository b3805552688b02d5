/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* At the start: finds what dead daemons left in the state directory, and recovers it. */
#ifndef FLYREC_DAEMON_SESSIONS_ABANDONED_H
#define FLYREC_DAEMON_SESSIONS_ABANDONED_H

#include "daemon.h"

/* Goes on in a job, and admits new sessions when it is known what they must wait for. */
int leftovers_recover(struct daemon *daemon, struct error *error);

#endif
