/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Tells the processes that a wanted session's -P names from later ones with the same ids. A list of
 * known processes holds "PID:START_TIME" for each, and is good for one boot.
 */
#ifndef FLYREC_STATE_WANTED_PIDS_H
#define FLYREC_STATE_WANTED_PIDS_H

#include "base/error.h"
#include "base/strlist.h"

/* Makes @known the list for @options. An id that @earlier options had still means that process. */
int wanted_pids_note(struct strlist *known, const struct strlist *options,
		     const struct strlist *earlier, struct error *error);

/*
 * Copies @options to @out without the ids whose processes have ended, and gives those in @gone.
 * Fails with ESRCH if that leaves a buffer with none, since it would then trace every task.
 */
int wanted_pids_sift(const struct strlist *known, const struct strlist *options,
		     struct strlist *out, struct strlist *gone, struct error *error);

#endif
