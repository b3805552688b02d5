/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* At the start: finds the sessions that earlier daemons left, and resumes or completes them. */
#ifndef FLYREC_DAEMON_SESSIONS_ABANDONED_H
#define FLYREC_DAEMON_SESSIONS_ABANDONED_H

#include "sessions/wanted.h"

/* Searches in a job. New sessions start only once those found are being resumed or recovered. */
int abandoned_recover(struct sessions *sessions, struct wanted *wanted, struct error *error);

#endif
