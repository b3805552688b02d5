/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The sessions that the configuration and the signals drive. */
#ifndef FLYREC_DAEMON_SESSIONS_CONFIGURED_H
#define FLYREC_DAEMON_SESSIONS_CONFIGURED_H

#include "sessions/wanted.h"

/* Pending signals have no order, so @start with @stop changes the state and changes it back. */
void configured_signal(struct sessions *sessions, struct wanted *wanted, bool start, bool stop);

/* Dumps all flight sessions, or rotates all streaming ones. */
void configured_save_all(struct sessions *sessions, bool flight);

/* What a new configuration asks of one session. */
struct configured_step {
	struct session *stop; /* these two may be NULL */
	struct session *change;
	bool start;
};

struct configured_step configured_plan(struct sessions *sessions, const char *name,
				       const struct config *before, const struct config *after);

/* Starts session @name from its section. A failure goes to the log. */
void configured_start(struct wanted *wanted, const char *name);
int configured_change(struct session *session, const struct strlist *options, struct error *error);

/* Fails if a reload to @now would start a session that its limits have no room for. */
int configured_check_room(struct sessions *sessions, const struct config *now, struct error *error);

/* After a reload, and at the start: starts, changes and stops what differs from @before. */
void configured_apply(struct sessions *sessions, struct wanted *wanted,
		      const struct config *before);

#endif
