/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the log says about sessions. */
#ifndef FLYREC_DAEMON_SESSION_LOG_H
#define FLYREC_DAEMON_SESSION_LOG_H

#include "sessions.h"

/* Logs what @report has that the session's own fields do not show yet. */
void session_log_news(struct session *session, const struct report *report);

#endif
