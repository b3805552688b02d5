/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Takes up a file that a dead process left, in whatever state it is. */
#ifndef FLYREC_FILE_REOPEN_H
#define FLYREC_FILE_REOPEN_H

#include "file/part.h"

/*
 * For a part with its target and descriptor set. A file that was being finished is finished. One
 * that is still live gets the whole pages that were written after its last checkpoint. A @trace_id
 * other than 0 must be the file's, or the result is ESRCH and nothing is changed.
 */
int reopen_part(struct part *part, bool named_partial, uint64_t trace_id, struct progress *progress,
		struct error *error);

#endif
