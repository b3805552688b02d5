/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A shutdown that leaves the sessions recording for the next daemon. That daemon starts only once
 * this process has exited, which a thread that waits for a stuck disk prevents. So while any
 * session, job or log file is slow to end, the other sessions keep recording here.
 */
#ifndef FLYREC_DAEMON_SESSIONS_HANDOVER_H
#define FLYREC_DAEMON_SESSIONS_HANDOVER_H

#include "sessions/sessions.h"

#define HANDOVER_TICK_MS 20

/*
 * Advance the handover after each change of a session or a job, and every HANDOVER_TICK_MS.
 * sessions_shut_down() cancels it.
 */
void handover_begin(struct sessions *sessions);
void handover_advance(struct sessions *sessions);

bool handover_is_under_way(const struct sessions *sessions);

/* Whether all sessions have been left for good, and nothing keeps the process from exiting. */
bool handover_is_done(const struct sessions *sessions);

/* Whether a session waits for its turn, and would go undrained if the daemon gave up. */
bool handover_has_waiting_sessions(struct sessions *sessions);

/* Logs what the handover is waiting for. */
void handover_log_delay(struct sessions *sessions);

#endif
