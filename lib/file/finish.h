/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From a partial file whose pages are synced and counted to the trace under its own name. */
#ifndef FLYREC_FILE_FINISH_H
#define FLYREC_FILE_FINISH_H

#include "file/part.h"

/* Gives a live part its final header and closes its gaps. Does nothing to any other. */
int finish_contents(struct part *part, struct progress *progress, struct error *error);

/*
 * For an empty file whose streams' sizes and counts are known: writes the final header and places
 * the streams. Returns -1 with errno set.
 */
int finish_write_header(struct part *part);

/* finish_contents(), then the renaming. */
int finish_part(struct part *part, struct progress *progress, struct error *error);

/* Puts what the finished file holds in the report. */
void finish_report(const struct part *part, struct progress *progress);

#endif
