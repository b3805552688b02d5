/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The inside of a recorder, for the files that hold the steps of its states. */
#ifndef FLYREC_RECORDER_RECORDER_PRIVATE_H
#define FLYREC_RECORDER_RECORDER_PRIVATE_H

#include "base/thread.h"
#include "recorder/recorder.h"
#include "recorder/streaming.h"

struct recorder {
	struct recorder_setup setup;
	pthread_t thread;
	struct thread_group threads;
	struct lifecycle *lifecycle;
	struct requests *requests;
	struct session_file session_file;
	struct carry carry;
	struct source source;
	struct budget own_budget; /* used if setup.budget is NULL */
	struct account account;
	struct mode_setup mode;
	struct triggers *triggers;
	struct streaming *streaming; /* one of these two */
	struct flight *flight;
	struct firing trigger;	/* to name in the last file */
	bool keep_session_file; /* something in tracefs is left for the next daemon */
	bool keep_everything;	/* a window could be saved nowhere */
	struct error not_resumed;
};

struct kallsyms_cache *recorder_symbol_cache(const struct recorder *recorder);
int recorder_collect_metadata(struct recorder *recorder, struct error *error);
int recorder_open_sender(struct recorder *recorder, struct error *error);
int recorder_open_flight(struct recorder *recorder, struct error *error);
bool recorder_waits_with_tracing_on(const struct settings *settings);

/* Writes a marker of the session's own, if tracing is on. */
void recorder_mark(struct recorder *recorder, const char *text);

/* Refuses new requests. Those that were accepted still get their files. */
void recorder_close_requests(struct recorder *recorder);

/* recorder-setup.c: the steps of SETUP. */
int recorder_set_up(struct recorder *recorder, struct error *error);
bool recorder_scans_tasks_later(const struct recorder *recorder);

/* supervisor.c: returns once the end is asked for, with the recorder's trigger set. */
int supervisor_run(struct recorder *recorder, bool resumed, struct error *error);

/* recovery.c: the steps of ADOPTING. Returns whether there is a file to finish. */
bool recorder_adopt(struct recorder *recorder);

/* Completes or removes a dump, or the file that a rotation was making or completing. */
void recovery_finish_other(const struct mode_setup *setup);

/* Opens the streamed file again. */
struct part *recovery_reopen(const struct mode_setup *setup, struct error *error);

/* succession.c: the steps of RESUMING, the entry action for the state after it, and DETACHING. */
int succession_resume(struct recorder *recorder, struct error *error);
int succession_go_on(struct recorder *recorder, struct error *error);

/* Returns false if the session has to end instead. */
bool succession_detach(struct recorder *recorder);

#endif
