/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The inside of the sessions, which sessions.c shares with succession.c and handover.c. */
#ifndef FLYREC_DAEMON_SESSIONS_SESSIONS_PRIVATE_H
#define FLYREC_DAEMON_SESSIONS_SESSIONS_PRIVATE_H

#include "recorder/recorder.h"
#include "sessions/sessions.h"

enum handover_step { HANDOVER_NONE, HANDOVER_UNDER_WAY, HANDOVER_DONE };

/* A session's part in a handover. Times are by monotonic_ms(). */
struct departure {
	uint64_t asked_at;
	uint64_t waits_until; /* 0 until it has been left */
	unsigned int returns; /* how often it was taken back */
};

struct sessions {
	struct sessions_setup setup;
	struct list all;
	int changed_fd;
	struct event *changed;
	struct kallsyms_cache kallsyms;
	struct budget budget;
	uint32_t cpu_count;
	bool admitting;
	bool shutting_down;
	enum handover_step handover;
	struct settings no_settings; /* for a recovery */
};

struct session {
	struct list_link link;
	struct sessions *sessions;
	char name[SESSION_NAME_MAX + 1];
	char output_path[PATH_MAX]; /* "" unless one was chosen */
	enum session_origin origin;
	struct session_plan plan;
	struct settings settings;
	struct credentials owner;
	int output_dir_fd;
	struct progress *progress;
	struct recorder *recorder; /* NULL while it waits, and once it has cleaned up */

	enum session_state state; /* as the loop last saw it */
	bool wanted;
	bool resumed; /* from another daemon */
	bool awaits_client;
	bool checks_owner; /* it waits until the user database has answered */
	bool began;
	bool stop_asked;
	bool stops_once_begun;
	uint64_t activity; /* recorder_activity(), and when it last changed */
	uint64_t active_at;
	bool collected;
	unsigned int holders;
	uint32_t warnings_published;
	json_t *first_dump;    /* of a `record`, or NULL */
	struct change *change; /* under way, or NULL */
	struct error change_result;
	struct departure departure;
};

struct session *session_new(struct sessions *sessions, const char *name, enum session_origin origin,
			    const struct credentials *owner, struct error *error);
void session_free(struct session *session);
struct recorder_setup session_recorder_setup(const struct session *session);
void sessions_wake(void *sessions);

/* Fails if @plan has a mistake, or an option that the session's owner may not use. */
int session_make_settings(const struct session *session, const struct session_plan *plan,
			  struct settings *settings, struct error *error);

/* succession.c: takes the next step of a change, and gives a released session its next recorder. */
void succession_follow(struct session *session, const struct status *status);
void succession_forget_change(struct session *session);

#endif
