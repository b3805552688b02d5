/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One run of an on-complete program. Running it blocks, so do that in a job. */
#ifndef FLYREC_DAEMON_NOTIFY_HOOK_PROGRAM_H
#define FLYREC_DAEMON_NOTIFY_HOOK_PROGRAM_H

#include "state/file-index.h"

struct hook_program {
	const struct strlist *command;
	const struct indexed_file *file;
	unsigned int attempt; /* from 1 */
	uint64_t timeout_ms;
	int cancel_fd;
};

/* Fails unless the program exits with 0; with ECANCELED, if the descriptor became readable. */
int hook_program_run(const struct hook_program *hook, struct error *error);

#endif
