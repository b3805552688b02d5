/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* All that a recorder owns. Its modes and the steps of its states work on these fields. */
#ifndef FLYREC_RECORDER_FIELDS_PRIVATE_H
#define FLYREC_RECORDER_FIELDS_PRIVATE_H

#include <stdatomic.h>

#include "base/thread.h"
#include "capture/monitor.h"
#include "output/output.h"
#include "recorder/lifecycle.h"
#include "recorder/setup.h"
#include "stream/sender.h"

/* What resume-store.c has written to shared memory. */
struct resume_store {
	int dir_fd;			 /* or -1 */
	const struct session_spec *spec; /* NULL until it is in force, and if nobody is to resume */
	bool spec_is_stored;
	uint64_t coverage_edition; /* that is stored, or 0 */
	atomic_uint generation;	   /* goes up when the files have to be stored again */
	struct buffer stored;	   /* the resume state's text */
};

struct recorder {
	struct recorder_setup setup;
	const struct settings *settings; /* these two are @setup's */
	struct progress *progress;
	pthread_t thread;
	struct thread_group threads;
	struct lifecycle *lifecycle;
	struct requests *requests;

	struct capture capture;
	struct metadata *metadata;
	struct monitor *monitor;   /* NULL for `extract` and in a recovery */
	struct triggers *triggers; /* or NULL */
	struct budget own_budget;  /* used if setup.budget is NULL */
	struct account account;

	struct streaming *streaming; /* either this, or the next two */
	struct flight *flight;
	struct window *window;
	struct output *output;
	struct sender *sender; /* NULL unless the files are sent */

	struct session_file session_file;
	struct resume_state resume;
	struct resume_store store;

	struct firing trigger;	/* to name in the last file */
	bool keep_session_file; /* something in tracefs is left for the next daemon */
	bool keep_everything;	/* a window could be saved nowhere */
	struct error not_resumed;
};

#endif
