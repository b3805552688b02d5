/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * One recording, from its start or its recovery to the finished file. It runs in threads of its
 * own, so no function here waits for the kernel or the disk.
 */
#ifndef FLYREC_RECORDER_RECORDER_H
#define FLYREC_RECORDER_RECORDER_H

#include "recorder/lifecycle.h"
#include "recorder/requests.h"
#include "recorder/setup.h"

#define STOPPED_BEFORE_START \
	"the session was stopped before it began to record; no file was touched"

/* To stop it, call progress_end(). */
struct recorder *recorder_start(const struct recorder_setup *setup, struct error *error);

/* Completes a dead daemon's session (RECORDER_ADOPTING), or resumes one. Takes over @session_file.
 */
struct recorder *recorder_launch(const struct recorder_setup *setup, enum recorder_state first,
				 struct session_file *session_file, struct error *error);

/*
 * Frees a recorder that has detached, and gives its session file for the next recorder. Fails if
 * the recorder detached because it could not resume, and not for END_HANDOVER or END_CHANGE.
 */
int recorder_free_detached(struct recorder *recorder, struct session_file *session_file,
			   struct error *error);

/* Valid until the recorder is freed. */
struct requests *recorder_requests(struct recorder *recorder);

/* A number that changes while its threads run, however slowly, and stays while they are stuck. */
uint64_t recorder_activity(struct recorder *recorder);

/* Waits for the end. Accepts NULL. */
void recorder_free(struct recorder *recorder);

#endif
