/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Adds sessions to the list: new ones within the limits, and those of an earlier daemon. */
#ifndef FLYREC_DAEMON_SESSIONS_ADMISSION_H
#define FLYREC_DAEMON_SESSIONS_ADMISSION_H

#include "sessions/sessions.h"

struct session_request {
	const char *name;
	enum session_origin origin;
	const struct strlist *options; /* applied after those configured for the name; or NULL */
	bool options_are_whole;	       /* so the configured ones do not apply */
	const struct credentials *owner;
	pid_t client_pid; /* of a client that stays, and is kept out of the trace; or 0 */
	bool after_fault;
	bool paused;
	const struct error *refusal; /* why the session cannot start; or NULL */
	bool lists_failure;	     /* a refusal gives a session that has failed, and not NULL */
	int *output_dir_fd;	     /* taken over on success; or NULL */
};

/*
 * Fails with EUSERS at a limit, and with EPERM for an option that the owner may not use. The
 * session starts later: its state tells when it records, or that it has failed.
 */
struct session *sessions_start(struct sessions *sessions, const struct session_request *request,
			       struct error *error);

/* Refuses a relative path, since the daemon does not know the client's working directory. */
int sessions_check_output(const char *output, bool has_directory, struct error *error);

/* Takes over @session_file on success. */
int sessions_recover(struct sessions *sessions, struct session_file *session_file,
		     struct error *error);

/* Takes over @spec, and on success @session_file. */
int sessions_resume(struct sessions *sessions, struct session_file *session_file,
		    struct session_spec *spec, struct error *error);

/* Whether a resumed `record` was waiting for this client. If so, it stops waiting. */
bool session_attach(struct session *session, uid_t user, pid_t client);

#endif
