/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writes a snapshot as a trace. All sizes are known, so it is written once, from start to end. */
#ifndef FLYREC_FILE_DUMP_FILE_H
#define FLYREC_FILE_DUMP_FILE_H

#include "capture/window.h"
#include "file/part.h"

/* About what the file will take, for a part that has its front. */
uint64_t dump_file_size(const struct part *part, const struct snapshot *snapshot);

/*
 * Makes and syncs the partial file, which needs only its renaming then. On a disk that is too full,
 * the oldest pages are left out and @progress is told so.
 */
int dump_file_write(struct part *part, const struct snapshot *snapshot, uint64_t min_free,
		    struct progress *progress, struct error *error);

#endif
