/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keeps the index of finished files from filling up with those that have been deleted. */
#ifndef FLYREC_DAEMON_NOTIFY_INDEX_SWEEP_H
#define FLYREC_DAEMON_NOTIFY_INDEX_SWEEP_H

#include "daemon.h"

/* For each finished file. Now and then, and for a daemon's first, it starts a job. */
void index_sweep_notice_file(struct daemon *daemon);

#endif
