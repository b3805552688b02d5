/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Finds what the kernel would refuse of a session, by setting it up in scratch instances that never
 * record. It disturbs no session that runs, not even the one that is to be replaced.
 */
#ifndef FLYREC_RECORDER_DRY_RUN_H
#define FLYREC_RECORDER_DRY_RUN_H

#include "base/error.h"
#include "base/strlist.h"

enum dry_run_purpose {
	DRY_RUN_START,
	DRY_RUN_LATER_START, /* the tasks, cgroups and buffer that it names need not exist yet */
	DRY_RUN_CHANGE,	     /* of a running session: only its filters and triggers are in doubt */
};

/*
 * Adds a line to @error for each mistake. What only a real start can show is left out: whether the
 * top level is free, and whether a tracer starts and the rings fit. Succeeds if no instance can be
 * made, as without root.
 */
int dry_run(const struct strlist *options, enum dry_run_purpose purpose, const char *tracefs,
	    struct error *error);

/* Removes the instances and probes of a dry run whose process was killed. */
void dry_run_clean_up(const char *tracefs);

#endif
