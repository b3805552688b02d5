/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Copies a trace page by page into another file version or compression. */
#ifndef FLYREC_REWRITE_CONVERT_H
#define FLYREC_REWRITE_CONVERT_H

#include "format/meter.h"
#include "read/sources.h"

/* @fd is a new regular file. What the new version cannot hold is named in the sources' warnings. */
int convert_trace(struct sources *sources, const struct storage *storage, int fd,
		  const struct meter *meter, struct error *error);

#endif
