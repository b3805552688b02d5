/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Adds all processes' mappings to the tasks' history, for --user-stacks. An instance tells which
 * process has changed, and a thread reads /proc. A process or its disk can hold that thread up, so
 * nothing waits for it for long.
 */
#ifndef FLYREC_CAPTURE_MAPPING_WATCH_H
#define FLYREC_CAPTURE_MAPPING_WATCH_H

#include "format/names.h"
#include "kernel/instance.h"
#include "status/progress.h"

struct mapping_watch;

/* For an instance of mapping_events_prepare(). Open it before a monitor watches its rings. */
struct mapping_watch *mapping_watch_open(const struct instance *instance, struct names *names,
					 struct progress *progress, struct error *error);

/*
 * If it @resumes, the names must have the earlier recorder's history. If it @polls, no traced CPU
 * is interrupted to wake it. This and the following accept NULL.
 */
int mapping_watch_start(struct mapping_watch *watch, bool resumes, bool polls, struct error *error);

/* Waits, briefly, until the history has all changes up to now. */
void mapping_watch_catch_up(struct mapping_watch *watch);
/* Catches up, and leaves the history alone from then on. */
void mapping_watch_stop(struct mapping_watch *watch);
void mapping_watch_free(struct mapping_watch *watch);

#endif
