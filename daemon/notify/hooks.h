/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Runs each session's on-complete program for its finished files, one at a time and in order. The
 * queue is the file index's pending entries, so it outlasts the daemon.
 */
#ifndef FLYREC_DAEMON_NOTIFY_HOOKS_H
#define FLYREC_DAEMON_NOTIFY_HOOKS_H

#include "notify/metrics.h"

struct hooks;

/* The bus brings the finished files, and gets the failures. A success updates @metrics. */
struct hooks *hooks_open(struct runtime *runtime, struct metrics *metrics, struct error *error);
void hooks_close(struct hooks *hooks);

/* Looks for files that wait for any configured hook. */
void hooks_resume(struct hooks *hooks);

/* Ends the programs that run. Their files wait for the next start. */
void hooks_cancel(struct hooks *hooks);

struct hook_counts hooks_count(const struct hooks *hooks, const char *name);

#endif
