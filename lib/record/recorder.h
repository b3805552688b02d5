/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * One recording, from its start or its recovery to the finished file. It runs in threads of its
 * own, so no function here waits for the kernel or the disk.
 */
#ifndef FLYREC_RECORD_RECORDER_H
#define FLYREC_RECORD_RECORDER_H

#include <stdint.h>

#include "kernel/kallsyms.h"
#include "record/identity.h"
#include "record/ledger.h"
#include "record/progress.h"
#include "record/settings.h"

#define MARKER_MAX 1000

/* All of these must outlive the recorder. @progress tells when it has ended and let go. */
struct recorder_setup {
	const char *tracefs; /* NULL for the usual place */
	const char *state_dir;
	const char *name;
	const struct settings *settings;
	const struct identity *owner;
	int output_dir_fd; /* or -1, if the output is a path */
	struct progress *progress;
	struct kallsyms_cache *kallsyms; /* or NULL */
};

struct recorder;

/* To stop it, call progress_end(). */
struct recorder *recorder_start(const struct recorder_setup *setup, struct error *error);

/* Takes over @ledger on success. */
struct recorder *recorder_recover(const struct recorder_setup *setup, struct ledger *ledger,
				  struct error *error);

/* Control characters in @text are spelt out, so that a marker cannot pose as other events. */
int recorder_mark(struct recorder *recorder, const char *text, struct error *error);

/* A dump's file, where the caller names it. */
struct dump_request {
	const char *output;
	int output_dir_fd; /* or -1, if the output is a path */
	const struct identity *caller;
};

/*
 * For a flight session and for a streaming one. They return a ticket, or 0 on failure; the first
 * news of a file with that ticket or a later one is the answer. @request may be NULL.
 */
uint64_t recorder_dump(struct recorder *recorder, const struct dump_request *request,
		       struct error *error);
uint64_t recorder_rotate(struct recorder *recorder, struct error *error);

/* Brings a flight session's report up to date, which nothing does while it is left alone. */
void recorder_measure(struct recorder *recorder);

/* Waits for the end. Accepts NULL. */
void recorder_free(struct recorder *recorder);

#endif
