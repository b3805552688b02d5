/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a recorder borrows from its caller. */
#ifndef FLYREC_RECORDER_SETUP_H
#define FLYREC_RECORDER_SETUP_H

#include "base/budget.h"
#include "base/credentials.h"
#include "kernel/kallsyms.h"
#include "state/resume-dir.h"
#include "trigger/app-inbox.h"

/* All of these must outlive the recorder. @progress tells when it has ended and cleaned up. */
struct recorder_setup {
	const char *tracefs; /* NULL for the usual place */
	const char *state_dir;
	const char *name;
	const struct settings *settings;
	const struct credentials *owner;
	int output_dir_fd; /* or -1, if the output is a path; with --stream, its socket */
	struct progress *progress;
	struct app_inbox *app_inbox;	 /* or NULL */
	struct kallsyms_cache *kallsyms; /* or NULL */
	struct budget *budget;		 /* for its memory; or NULL */
	const struct session_spec *spec; /* NULL if the session is never to be resumed */

	/* To resume with changed settings: the earlier settings, and the text of a marker. */
	const struct settings *before;
	const char *change; /* or NULL */
};

#endif
