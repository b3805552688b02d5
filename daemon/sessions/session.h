/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A session as the daemon knows it. A change or a handover gives a session a new recorder. */
#ifndef FLYREC_DAEMON_SESSIONS_SESSION_H
#define FLYREC_DAEMON_SESSIONS_SESSION_H

#include "protocol/describe.h"
#include "recorder/recorder.h"

struct session;

enum session_origin {
	ORIGIN_CONFIGURATION, /* by autostart or a signal */
	ORIGIN_START,
	ORIGIN_RECORD,
	ORIGIN_RECOVERY,
};

const char *session_name(const struct session *session);
uid_t session_owner(const struct session *session);
enum session_origin session_origin(const struct session *session);
const struct settings *session_settings(const struct session *session);
const struct session_spec *session_spec(const struct session *session);
struct progress *session_progress(const struct session *session);
struct app_inbox *session_app_inbox(const struct session *session);
uint64_t session_memory(const struct session *session);

/* NULL while the session waits for its turn, and once it has cleaned up. */
struct requests *session_requests(const struct session *session);

/* These use the state that the loop last saw. An active session records, or is about to. */
bool session_is_running(const struct session *session);
bool session_is_active(const struct session *session);
bool session_is_recording(const struct session *session);
bool session_has_begun(const struct session *session);
bool session_was_stopped(const struct session *session);

/* Whether the session has come from an earlier daemon, and whether it is left for the next. */
bool session_is_resumed(const struct session *session);
bool session_is_handed_over(const struct session *session);

/* Whether the session's threads have not run for the stop timeout, counted from @since on. */
bool session_is_stuck(struct session *session, uint64_t since, struct error *error);

/* For wanted.c. A wanted session stays listed after it has failed. */
void session_set_wanted(struct session *session, bool wanted, uint64_t retry_at);
void session_set_earlier(struct session *session, const struct totals *earlier);
bool session_is_wanted(const struct session *session);

/* Fails a session that has no recorder. */
void session_refuse(struct session *session, const struct error *error);

void session_stop(struct session *session, enum end_reason reason);
void session_stop_once_begun(struct session *session);

/* A held session stays in memory after its end. */
void session_hold(struct session *session);
void session_release(struct session *session);

/* Unlists a session that has ended, once its result has been delivered. */
void session_collect(struct session *session);

/* These return a new reference, or NULL without memory. */
json_t *session_describe(struct session *session);
json_t *session_describe_file(struct session *session, struct progress *file);

/* For `record`, which asked for one file; in flight mode, that is its first dump. */
json_t *session_describe_result(struct session *session);

#endif
