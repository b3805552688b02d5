/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Work that may block, done in a thread so that the event loop goes on. */
#ifndef FLYREC_DAEMON_CORE_JOB_H
#define FLYREC_DAEMON_CORE_JOB_H

#include "daemon.h"

/* @done runs on the loop after @work. A shutdown waits for both. */
int job_start(struct daemon *daemon, void (*work)(void *context), void (*done)(void *context),
	      void *context, struct error *error);

#endif
