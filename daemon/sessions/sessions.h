/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The list of sessions: those that wait for their turn, those that run, and recent results. */
#ifndef FLYREC_DAEMON_SESSIONS_SESSIONS_H
#define FLYREC_DAEMON_SESSIONS_SESSIONS_H

#include "sessions/runtime.h"
#include "sessions/session.h"

struct sessions;

struct sessions *sessions_open(struct runtime *runtime,
			       struct hook_counts (*count_hooks)(void *context, const char *name),
			       void *context, struct error *error);
void sessions_close(struct sessions *sessions);
struct runtime *sessions_runtime(const struct sessions *sessions);

/* Takes up the configuration's new limits. */
void sessions_reconfigure(struct sessions *sessions);
uint64_t sessions_memory(struct sessions *sessions);

/* Has the loop look at all sessions soon, and then call loop_notify(). */
void sessions_wake(struct sessions *sessions);

/* Until this is called, new sessions wait: a dead daemon's may hold their names and files. */
void sessions_admit(struct sessions *sessions);
bool sessions_are_admitted(const struct sessions *sessions);

/* Stops all sessions, also those that a handover has left, and refuses new ones. */
void sessions_shut_down(struct sessions *sessions);

/* Also true during a handover. */
bool sessions_are_shutting_down(const struct sessions *sessions);

/* Iterate over uncollected sessions, oldest first. Begin with NULL. @name may be NULL. */
struct session *sessions_next(struct sessions *sessions, struct session *previous);
struct session *sessions_next_named(struct sessions *sessions, struct session *previous,
				    const char *name);

/* The latest session of this name, or NULL. */
struct session *sessions_find(struct sessions *sessions, const char *name);

/* A new JSON array with the latest session of each name, or only of @name. NULL without memory. */
json_t *sessions_describe(struct sessions *sessions, const char *name);

/* Whether an earlier daemon's sessions have yet to be found, or to record again. */
bool sessions_are_resuming(struct sessions *sessions);

/* Likewise, or a wanted session has yet to record or fail. */
bool sessions_are_starting(struct sessions *sessions);

/* Whether every session has ended or been handed over, and none is still cleaning up. */
bool sessions_are_idle(struct sessions *sessions);

/* Whether some session that runs or cleans up is not stuck; see session_is_stuck(). */
bool sessions_make_progress(struct sessions *sessions, uint64_t since);

#endif
