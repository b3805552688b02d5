/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Runs each session's on-complete program for its finished files, one at a time and in order. The
 * queue is the archive's pending entries, so it outlasts the daemon.
 */
#ifndef FLYREC_DAEMON_NOTIFY_HOOKS_H
#define FLYREC_DAEMON_NOTIFY_HOOKS_H

#include "daemon.h"

struct session;

struct hook_counts {
	uint64_t succeeded;
	uint64_t failed;    /* attempts */
	uint64_t abandoned; /* files */
};

int hooks_open(struct daemon *daemon, struct error *error);
void hooks_close(struct hooks *hooks);

/* Looks for files that wait: those of every configured hook, or of one session's. */
void hooks_resume(struct hooks *hooks);
void hooks_notice_file(struct hooks *hooks, const struct session *session);

/* Ends the programs that run. Their files wait for the next start. */
void hooks_cancel(struct hooks *hooks);

struct hook_counts hooks_count(const struct hooks *hooks, const char *name);

#endif
