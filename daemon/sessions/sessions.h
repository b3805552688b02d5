/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The daemon's sessions: those that wait for their turn, those that run, and recent results. */
#ifndef FLYREC_DAEMON_SESSIONS_SESSIONS_H
#define FLYREC_DAEMON_SESSIONS_SESSIONS_H

#include "config/config.h"
#include "core/bus.h"
#include "core/loop.h"
#include "protocol/describe.h"
#include "recorder/requests.h"

struct sessions;
struct session;

enum session_origin {
	ORIGIN_CONFIGURATION, /* by autostart or a signal */
	ORIGIN_START,
	ORIGIN_RECORD,
	ORIGIN_RECOVERY,
};

struct sessions_setup {
	struct loop *loop;
	struct bus *bus;
	const struct config *config;
	const char *state_dir;
	const char *tracefs;
	bool hands_over; /* the service does, and a private daemon does not */
	void (*changed)(void *context);
	struct hook_counts (*count_hooks)(void *context, const char *name);
	void *context;
};

struct session_request {
	const char *name;
	enum session_origin origin;
	const struct strlist *options; /* applied after those configured for the name; or NULL */
	bool options_are_whole;	       /* so the configured ones do not apply */
	const struct credentials *owner;
	pid_t client_pid; /* of a client that stays, and is kept out of the trace; or 0 */
	bool after_fault;
	bool paused;
	const struct error *refusal; /* why it cannot start, if that is known; or NULL */
	bool lists_failure;	     /* a refusal gives a session that has failed, and not NULL */
	int *output_dir_fd;	     /* taken over on success; or NULL */
};

struct change_request {
	const struct strlist *options; /* all that the session is to have */
	const char *text;	       /* for the log, and a marker */
	bool is_configured;	       /* the options are its section's */
};

struct sessions *sessions_open(const struct sessions_setup *setup, struct error *error);
void sessions_close(struct sessions *sessions);

/* Takes up the configuration's new limits. */
void sessions_reconfigure(struct sessions *sessions);
uint64_t sessions_memory(struct sessions *sessions);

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

/* Goes on with a session. Takes over @plan, and on success @session_file. */
int sessions_resume(struct sessions *sessions, struct session_file *session_file,
		    struct session_plan *plan, struct error *error);

/* Whether an earlier daemon's sessions have yet to be found, or to record again. */
bool sessions_are_resuming(struct sessions *sessions);

/* Until this is called, new sessions wait: a dead daemon's may hold their names and files. */
void sessions_admit(struct sessions *sessions);

/* Stops all, and refuses new ones. */
void sessions_shut_down(struct sessions *sessions);
bool sessions_are_shutting_down(const struct sessions *sessions);

/* Iterate over uncollected sessions, oldest first. Begin with NULL. @name may be NULL. */
struct session *sessions_next(struct sessions *sessions, struct session *previous);
struct session *sessions_next_named(struct sessions *sessions, struct session *previous,
				    const char *name);

/* The latest session of this name, or NULL. */
struct session *sessions_find(struct sessions *sessions, const char *name);

/* Whether recovery has yet to admit new sessions, or a wanted one has yet to record or fail. */
bool sessions_are_starting(struct sessions *sessions);

/* Whether each has ended or been handed over, and none is still cleaning up. */
bool sessions_are_idle(struct sessions *sessions);

/* Whether any that runs or cleans up is not stuck; see session_is_stuck(). */
bool sessions_make_progress(struct sessions *sessions, uint64_t since);

const char *session_name(const struct session *session);
uid_t session_owner(const struct session *session);
enum session_origin session_origin(const struct session *session);
const struct settings *session_settings(const struct session *session);
const struct session_plan *session_plan(const struct session *session);
void session_get_status(const struct session *session, struct status *status);

/* NULL while it waits for its turn, and once it has cleaned up. */
struct requests *session_requests(const struct session *session);

/* These use the state that the loop last saw. An active session records, or is about to. */
bool session_is_running(const struct session *session);
bool session_is_active(const struct session *session);
bool session_is_recording(const struct session *session);
bool session_has_begun(const struct session *session);

/* Updates the time at which its threads were last seen to run. */
void session_notice_activity(struct session *session);

/* Whether its threads have not run for the stop timeout, counting no time before @since. */
bool session_is_stuck(struct session *session, uint64_t since, struct error *error);

/* Whether it has come from an earlier daemon, and whether it is left for the next. */
bool session_is_resumed(const struct session *session);
bool session_is_handed_over(const struct session *session);

/* Whether a `record` that was handed over has waited for this client. It waits no more. */
bool session_attach(struct session *session, uid_t user, pid_t client);

/* Begins a change, all or nothing. Its result is NULL until it has ended. */
int session_change(struct session *session, const struct change_request *request,
		   struct error *error);
const struct error *session_change_result(const struct session *session);
bool session_can_change(const struct session *session, const struct strlist *options);

/* A held session stays in memory after its end. */
void session_hold(struct session *session);
void session_release(struct session *session);

/* For wanted.c. A wanted session stays listed after it has failed. */
void session_set_wanted(struct session *session, bool wanted, uint64_t retry_at);
void session_set_gap(struct session *session, const struct gap *gap);
void session_set_earlier(struct session *session, const struct totals *earlier);
void session_warn(struct session *session, const char *warning);
bool session_is_wanted(const struct session *session);
uint64_t session_memory(const struct session *session);

/* Fails a session that has no recorder. */
void session_refuse(struct session *session, const struct error *error);

void session_stop(struct session *session, enum end_reason reason);
void session_stop_once_begun(struct session *session);

/* Its result has been delivered, so it is no longer listed. */
void session_collect(struct session *session);

/* These return a new reference, or NULL without memory. */
json_t *session_describe(struct session *session);
json_t *session_describe_file(struct session *session, struct progress *file);

/* For `record`, which asked for one file; in flight mode, that is its first dump. */
json_t *session_describe_result(struct session *session);

#endif
