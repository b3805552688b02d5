/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The daemon's sessions: those that wait for their turn, those that run, and recent results. */
#ifndef FLYREC_DAEMON_SESSIONS_SESSIONS_H
#define FLYREC_DAEMON_SESSIONS_SESSIONS_H

#include <jansson.h>

#include "daemon.h"
#include "recorder/recording.h"

enum session_origin {
	ORIGIN_CONFIGURATION, /* by autostart or a signal */
	ORIGIN_START,
	ORIGIN_RECORD,
	ORIGIN_RECOVERY,
};

struct session {
	struct list_link link;
	struct daemon *daemon;
	char name[SESSION_NAME_MAX + 1];
	char output_name[NAME_MAX + 1]; /* the last part of the path, if one was chosen */
	enum session_origin origin;
	struct settings settings;
	struct credentials owner;
	int output_dir_fd;
	struct progress *progress;
	struct recorder *recorder; /* NULL while it waits, and once it has cleaned up */

	enum session_state state; /* as the loop last saw it */
	bool began;
	bool stop_asked;
	bool stops_once_begun;
	uint64_t activity; /* its recorder's, when that last changed */
	uint64_t active_at;
	bool collected; /* its result has been told, or is of no more interest */
	unsigned int holders;
	uint32_t warnings_logged;
	json_t *first_dump; /* of a `record`, or NULL */
};

struct session_request {
	const char *name;
	enum session_origin origin;
	const struct strlist *options; /* applied after those configured for the name; or NULL */
	const struct credentials *owner;
	pid_t client_pid;   /* of a client that stays, and is kept out of the trace; or 0 */
	int *output_dir_fd; /* taken over on success; or NULL */
};

int sessions_open(struct daemon *daemon, struct error *error);
void sessions_close(struct sessions *sessions);

/*
 * A limit gives the code EUSERS, and an option that is not the owner's to use EPERM. The session's
 * state tells when it records, or why it does not.
 */
struct session *sessions_start(struct sessions *sessions, const struct session_request *request,
			       struct error *error);

/* A relative path means nothing to the daemon. */
int sessions_check_output(const char *output, bool has_directory, struct error *error);

/* Takes over @session_file on success. */
int sessions_recover(struct sessions *sessions, struct session_file *session_file,
		     struct error *error);

/* Until this is called, new sessions wait: a dead daemon's may hold their names and files. */
void sessions_admit(struct sessions *sessions);

/* Walks those that are of interest, oldest first. Begin with NULL. */
struct session *sessions_next(struct sessions *sessions, struct session *previous);

/* The latest session of this name, or NULL. */
struct session *sessions_find(struct sessions *sessions, const char *name);

/* Whether none runs, and none is still cleaning up. */
bool sessions_are_idle(struct sessions *sessions);

/* Whether any that runs or cleans up is not stuck; see session_is_stuck(). */
bool sessions_make_progress(struct sessions *sessions, uint64_t since);

/* A held session stays in memory after its end. */
void session_hold(struct session *session);
void session_release(struct session *session);

void session_stop(struct session *session, enum end_reason reason);
bool session_is_running(const struct session *session);

/* Whether it records, or is about to. */
bool session_is_active(const struct session *session);

/* Whether its work has stood still for the stop timeout, counted from @since at the most. */
bool session_is_stuck(struct session *session, uint64_t since, struct error *error);

/* These return a new reference, or NULL without memory. */
json_t *session_describe(struct session *session);
json_t *session_describe_file(struct session *session, struct progress *file);

#endif
