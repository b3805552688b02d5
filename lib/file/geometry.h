/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How a new partial file is laid out, found by trying what its file system can do. */
#ifndef FLYREC_FILE_GEOMETRY_H
#define FLYREC_FILE_GEOMETRY_H

#include "file/part.h"

/* What finishing needs on a full disk is taken at the start. */
#define GEOMETRY_RESERVED_NAMES (256 * KIB)

/* Sets the size of regions, or leaves it 0 if there must be spools. The file is empty. */
int geometry_choose(struct part *part, struct error *error);

int geometry_reserve(struct part *part, struct error *error);

#endif
