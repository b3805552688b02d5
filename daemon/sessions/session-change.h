/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Changes the options of a running session, by giving the session a new recorder. */
#ifndef FLYREC_DAEMON_SESSIONS_SESSION_CHANGE_H
#define FLYREC_DAEMON_SESSIONS_SESSION_CHANGE_H

#include "sessions/session.h"

struct change_request {
	const struct strlist *options; /* all options, not only the changed ones */
	const char *text;	       /* for the log, and a marker */
	bool is_configured;	       /* the options come from the configuration */
};

/* Begins a change, all or nothing. The result is NULL until the change has ended. */
int session_change(struct session *session, const struct change_request *request,
		   struct error *error);
const struct error *session_change_result(const struct session *session);
bool session_can_change(const struct session *session, const struct strlist *options);

/* Dumps or rotates, at the end of a change if that is in the way. A failure goes to the log. */
void session_save(struct session *session);

/* For sessions.c: takes the next step of a change, and replaces a recorder that has detached. */
void session_change_advance(struct session *session, const struct status *status);
void session_change_free(struct session *session);

#endif
