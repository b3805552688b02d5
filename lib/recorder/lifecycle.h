/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A recorder's state, and the one function that changes it. docs/architecture.md has the table. */
#ifndef FLYREC_RECORDER_LIFECYCLE_H
#define FLYREC_RECORDER_LIFECYCLE_H

#include "state/session-file.h"
#include "status/progress.h"

enum recorder_state {
	RECORDER_SETUP,
	RECORDER_ADOPTING, /* takes a dead daemon's instances and files */
	RECORDER_RESUMING, /* takes over from a recorder that has detached or died */
	RECORDER_ARMED,	   /* waits for the trigger that starts it */
	RECORDER_RUNNING,
	RECORDER_PAUSED,
	RECORDER_DETACHING, /* leaves the session to another recorder */
	RECORDER_DRAINING,
	RECORDER_FINISHING,
	RECORDER_CLEANUP,
	RECORDER_DONE,
	RECORDER_STATES,
};

enum recorder_outcome {
	OUTCOME_FAILED,
	OUTCOME_COMPLETE,
	OUTCOME_SETTLED, /* complete, and clients need not wait for the cleanup */
};

struct lifecycle;

/* The entry action for state @to. If it fails, the state does not change. */
typedef int lifecycle_enter_fn(void *context, enum recorder_state from, enum recorder_state to,
			       struct error *error);

/* @first is SETUP, ADOPTING or RESUMING. */
struct lifecycle *lifecycle_new(enum recorder_state first, struct session_file *session_file,
				struct progress *progress, lifecycle_enter_fn *enter, void *context,
				struct error *error);
void lifecycle_free(struct lifecycle *lifecycle);

/* For any thread. */
enum recorder_state lifecycle_state(const struct lifecycle *lifecycle);

/* Checks the move, updates the session file, runs the entry action and updates the status. */
int lifecycle_move(struct lifecycle *lifecycle, enum recorder_state to, struct error *error);

/* Sets the result that clients see in CLEANUP and DONE. The default is OUTCOME_FAILED. */
void lifecycle_set_outcome(struct lifecycle *lifecycle, enum recorder_outcome outcome);

#endif
