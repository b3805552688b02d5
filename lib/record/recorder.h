/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * One recording, from its start or its recovery to the finished file. It runs in threads of its
 * own, so no function here waits for the kernel or the disk.
 */
#ifndef FLYREC_RECORD_RECORDER_H
#define FLYREC_RECORD_RECORDER_H

#include "record/identity.h"
#include "record/ledger.h"
#include "record/progress.h"
#include "record/settings.h"

#define MARKER_MAX 1000

/* All of these must outlive the recorder. The state of @progress tells when it has ended. */
struct recorder_setup {
	const char *tracefs; /* NULL for the usual place */
	const char *state_dir;
	const char *name;
	const struct settings *settings;
	const struct identity *owner;
	int output_dir_fd; /* or -1, if the output is a path */
	struct progress *progress;
};

struct recorder;

/* To stop it, call progress_end(). */
struct recorder *recorder_start(const struct recorder_setup *setup, struct error *error);

/* Takes over @ledger on success. */
struct recorder *recorder_recover(const struct recorder_setup *setup, struct ledger *ledger,
				  struct error *error);

/* Control characters in @text are spelt out, so that a marker cannot pose as other events. */
int recorder_mark(struct recorder *recorder, const char *text, struct error *error);

/* Waits for the end. Accepts NULL. */
void recorder_free(struct recorder *recorder);

#endif
