/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Keeps wanted sessions running: those that autostart or have --persist, until someone stops them
 * or they end as their options say. After a fault, a crash or a reboot, such a session is started
 * again, and told of the gap. Sessions are started and stopped through here.
 */
#ifndef FLYREC_DAEMON_SESSIONS_WANTED_H
#define FLYREC_DAEMON_SESSIONS_WANTED_H

#include "sessions/admission.h"
#include "state/wanted-file.h"

struct wanted;

struct wanted *wanted_open(struct sessions *sessions, struct error *error);
void wanted_close(struct wanted *wanted);

/* At the service's start, for each file that an earlier daemon left. Takes over @record. */
void wanted_restore(struct wanted *wanted, struct wanted_record *record);

/* As sessions_start(). An autostart session that is refused is returned as a failed one. */
struct session *wanted_start(struct wanted *wanted, const struct session_request *request,
			     struct error *error);

/* As session_stop(), and the session stays stopped. It may have failed already. */
void wanted_stop(struct wanted *wanted, struct session *session, enum end_reason reason);

/* Stores the pause, so that a wanted session that is started again begins paused. */
void wanted_note_pause(struct wanted *wanted, const struct session *session, bool paused);

/* After a reload, and at the start: follows `autostart`, and retries the failed sessions now. */
void wanted_reconfigure(struct wanted *wanted);

/* Whether session @name's wanted file is still being written. */
bool wanted_is_storing(const struct wanted *wanted, const char *name);

#endif
