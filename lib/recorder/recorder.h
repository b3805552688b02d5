/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * One recording, from its start or its recovery to the finished file. It runs in threads of its
 * own, so no function here waits for the kernel or the disk.
 */
#ifndef FLYREC_RECORDER_RECORDER_H
#define FLYREC_RECORDER_RECORDER_H

#include "recorder/requests.h"

#define STOPPED_BEFORE_START \
	"the session was stopped before it began to record; no file was touched"

/* All of these must outlive the recorder. @progress tells when it has ended and cleaned up. */
struct recorder_setup {
	const char *tracefs; /* NULL for the usual place */
	const char *state_dir;
	const char *name;
	const struct settings *settings;
	const struct credentials *owner;
	int output_dir_fd; /* or -1, if the output is a path; with --stream, its socket */
	struct progress *progress;
	struct kallsyms_cache *kallsyms; /* or NULL */
	struct budget *budget;		 /* for its memory; or NULL */
	const struct session_plan *plan; /* NULL if no other recorder is to go on with it */

	/* To go on with other settings: the earlier ones, and a marker that tells of the change. */
	const struct settings *before;
	const char *change; /* or NULL */
};

struct recorder;

/* To stop it, call progress_end(). */
struct recorder *recorder_start(const struct recorder_setup *setup, struct error *error);

/* The first completes a session, and the second goes on with it. They take over @session_file. */
struct recorder *recorder_recover(const struct recorder_setup *setup,
				  struct session_file *session_file, struct error *error);
struct recorder *recorder_resume(const struct recorder_setup *setup,
				 struct session_file *session_file, struct error *error);

/*
 * For a recorder that has released its session without ending it, after END_HANDOVER or END_CHANGE,
 * or because it could not resume. Frees it, and gives its session file. In the last case, fails.
 */
int recorder_succeed(struct recorder *recorder, struct session_file *session_file,
		     struct error *error);

/* Valid until the recorder is freed. */
struct requests *recorder_requests(struct recorder *recorder);

/* A number that changes while its threads run, however slowly, and stays while they are stuck. */
uint64_t recorder_activity(struct recorder *recorder);

/* Waits for the end. Accepts NULL. */
void recorder_free(struct recorder *recorder);

#endif
