/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Copies a trace page by page into another file version or compression. */
#ifndef FLYREC_CONVERT_REWRITE_H
#define FLYREC_CONVERT_REWRITE_H

#include "convert/excerpt.h"

/* @fd is a new regular file. What the new version cannot hold is named in the sources' warnings. */
int rewrite_trace(struct sources *sources, const struct storage *storage, int fd,
		  const struct meter *meter, struct error *error);

#endif
