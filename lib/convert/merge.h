/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One header for the events of several files of one timeline. */
#ifndef FLYREC_CONVERT_MERGE_H
#define FLYREC_CONVERT_MERGE_H

#include "convert/range.h"

/*
 * @run has @count of @sources, the earliest first. Files that one header cannot describe are
 * refused by name. The caller clears @header, after a failure too.
 */
int merge_headers(struct sources *sources, struct source *const *run, size_t count,
		  const struct range *range, struct header *header, struct error *error);

#endif
