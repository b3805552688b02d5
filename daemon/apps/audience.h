/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The sessions with an app trigger: who may ask them, and which of them a request is for. */
#ifndef FLYREC_DAEMON_APPS_AUDIENCE_H
#define FLYREC_DAEMON_APPS_AUDIENCE_H

#include "apps/acl.h"
#include "sessions/sessions.h"
#include "trigger/app-inbox.h"

/* Iterates over those sessions. Begin with NULL. */
struct session *audience_next(struct sessions *sessions, struct session *previous);

/* Admits all who may ask some session. */
void audience_list_callers(struct sessions *sessions, struct acl *acl);

/* Root, the session's owner and its --trigger-group may. */
bool audience_may_ask(const struct session *session, const struct credentials *caller);

/* Posts @call to each session that @caller may ask, and that has a trigger for its text. */
void audience_deliver(struct sessions *sessions, const struct credentials *caller,
		      const struct app_call *call);

#endif
