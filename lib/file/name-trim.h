/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A session learns the name of every task on the machine, traced or not. When those pile up, the
 * file's pages are read back to find the tasks that it needs.
 */
#ifndef FLYREC_FILE_NAME_TRIM_H
#define FLYREC_FILE_NAME_TRIM_H

#include "capture/source.h"
#include "file/part.h"

/* For when all that happened before @checkpoint_time is synced. Does a bounded amount of work. */
void name_trim_at_checkpoint(struct part *part, struct source *source, uint64_t checkpoint_time);

/* For a file that has all its pages. */
void name_trim_at_finish(struct part *part);

#endif
