/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The fields of a session and of the list that holds it. Calls go one way: admission.c and
 * handover.c use sessions.c, which uses session-change.c, which uses session.c.
 */
#ifndef FLYREC_DAEMON_SESSIONS_SESSION_PRIVATE_H
#define FLYREC_DAEMON_SESSIONS_SESSION_PRIVATE_H

#include "sessions/runtime.h"
#include "sessions/session.h"

struct sessions {
	struct runtime *runtime;
	struct hook_counts (*count_hooks)(void *context, const char *name);
	void *context;

	enum { SERVING, SHUTTING_DOWN, HANDING_OVER, HANDED_OVER } state;
	bool admitting;
	struct list all;
	int changed_fd; /* an eventfd that wakes the loop */
	struct event *changed;
	struct kallsyms_cache kallsyms;
	struct budget budget;
	uint32_t cpu_count;
	struct settings no_settings; /* for a recovery */
};

/* How far a session has come, as the loop last saw it. */
enum stage {
	STAGE_CHECKING_OWNER, /* waits for the user database */
	STAGE_STARTING,	      /* waits for its turn, or its recorder sets it up */
	STAGE_RECORDING,      /* also while it is paused, or waits for a trigger */
	STAGE_FINISHING,      /* also while it is recovered */
	STAGE_ENDED,	      /* its recorder may still be cleaning up */
	STAGE_COLLECTED,      /* unlisted; freed once it has no holder and no recorder */
};

/* A session's part in a handover. Times are by monotonic_ms(). */
struct departure {
	uint64_t asked_at;
	uint64_t waits_until; /* 0 until its recorder has detached */
	uint64_t patience_ms; /* doubles each time that the session is taken back */
};

struct session {
	struct list_link link;
	struct sessions *sessions;
	char name[SESSION_NAME_MAX + 1];
	char output_path[PATH_MAX]; /* "" unless one was chosen */
	enum session_origin origin;
	bool resumed; /* from another daemon */
	bool wanted;  /* these three are as in struct session_facts */
	uint64_t retry_at;
	struct totals earlier;
	struct session_spec spec;
	struct settings settings;
	struct credentials owner;
	int output_dir_fd;
	struct progress *progress;
	struct app_inbox *app_inbox;
	struct recorder *recorder; /* NULL while it waits, and once it has cleaned up */

	enum stage stage;
	enum { STOP_NONE, STOP_ONCE_BEGUN, STOP_ASKED } stop;
	bool began; /* it has reached STAGE_RECORDING */
	unsigned int holders;
	bool awaits_client; /* see session_attach() */
	uint64_t activity;  /* recorder_activity(), and when it last changed */
	uint64_t active_at;
	uint32_t warnings_published;
	json_t *first_dump;    /* of a `record`, or NULL */
	struct change *change; /* under way, or NULL */
	struct error change_result;
	struct departure departure;
};

struct session *session_new(struct sessions *sessions, const char *name, enum session_origin origin,
			    const struct credentials *owner, struct error *error);

/* For a session without a recorder or a change. */
void session_free(struct session *session);

struct recorder_setup session_recorder_setup(const struct session *session);

/* Fails if @spec has a mistake, or an option that the session's owner may not use. */
int session_make_settings(const struct session *session, const struct session_spec *spec,
			  struct settings *settings, struct error *error);

/* Publishes what has happened since the last call, and advances the stage to that of @status. */
void session_publish(struct session *session, const struct status *status);

/* Whether the session runs or cleans up in this daemon. */
bool session_is_busy(const struct session *session);

/* A session that still holds the same instance or file, being finished or recovered; or NULL. */
struct session *session_find_predecessor(const struct session *session);

/* When the session's threads were last seen to run, by monotonic_ms(). */
uint64_t session_active_at(struct session *session);

#endif
