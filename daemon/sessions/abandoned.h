/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* At the start: finds the sessions that earlier daemons left, and resumes or completes them. */
#ifndef FLYREC_DAEMON_SESSIONS_ABANDONED_H
#define FLYREC_DAEMON_SESSIONS_ABANDONED_H

#include "sessions/wanted.h"

struct abandoned_search {
	struct sessions *sessions;
	struct wanted *wanted;
	const struct config *config;
	const char *state_dir;
	bool for_service; /* it prepares the state directory, and logs faults with it */
	gid_t group;	  /* that may write there, or -1 */
};

/* Searches in a job, takes up what it finds, and only then autostarts and admits new sessions. */
int abandoned_recover(struct loop *loop, const struct abandoned_search *setup, struct error *error);

#endif
