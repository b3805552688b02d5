/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The loop of a session's own thread while it is armed or running. It serves requests and triggers,
 * checks the kernel and collects task names. It does no file I/O, so a stuck disk delays nothing.
 */
#ifndef FLYREC_RECORDER_SUPERVISOR_H
#define FLYREC_RECORDER_SUPERVISOR_H

#include "recorder/requests.h"
#include "recorder/streaming.h"

struct supervisor_setup {
	const struct mode_setup *mode;
	struct lifecycle *lifecycle;
	struct requests *requests;
	struct triggers *triggers;   /* or NULL */
	struct streaming *streaming; /* one of these two is NULL */
	struct flight *flight;
	bool resumed;
};

/* Returns once the end is asked for. @trigger gets the trigger to name in the last file. */
int supervisor_run(const struct supervisor_setup *setup, struct firing *trigger,
		   struct error *error);

#endif
