/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* At the start: finds the session files that dead daemons left, and recovers their sessions. */
#ifndef FLYREC_DAEMON_SESSIONS_ABANDONED_H
#define FLYREC_DAEMON_SESSIONS_ABANDONED_H

#include "sessions/wanted.h"

struct abandoned_search {
	struct sessions *sessions;
	struct wanted *wanted;
	const char *state_dir;
	bool for_service; /* it prepares the state directory, and logs faults with it */
	gid_t group;	  /* that may write there, or -1 */
};

/* Searches in a job, starts the recoveries, and only then admits new sessions. */
int abandoned_recover(struct loop *loop, const struct abandoned_search *search,
		      struct error *error);

#endif
