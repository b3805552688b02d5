/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What happens to sessions, told to the log, to watchers, to hooks and to the metrics. */
#ifndef FLYREC_DAEMON_SESSIONS_MESSAGES_H
#define FLYREC_DAEMON_SESSIONS_MESSAGES_H

#include "daemon.h"
#include "status/notice.h"

struct session;

struct happening {
	const char *kind;
	const char *name; /* the session's */
	const char *text; /* for people */
	const char *file; /* this and the trigger may be NULL */
	const char *trigger;
	uint64_t bytes;
	uint64_t events;
	uint64_t lost;

	/* For the calls that wait for a file. */
	struct session *session;
	const struct notice *notice;
};

void happening_tell(struct daemon *daemon, int priority, const struct happening *happening);

/* Tells all that the session's threads have reported, and updates its state. */
void happenings_catch_up(struct session *session);

#endif
