/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A long range in pieces, for a command that keeps all it reads of a piece in memory. */
#ifndef FLYREC_QUERY_SLICES_H
#define FLYREC_QUERY_SLICES_H

#include "read/sources.h"

/* The part of @range from the first to the last event that any source has in it. */
struct range slices_trim(const struct sources *sources, struct range range);

/* Takes the next piece off *@rest. Returns false if no source has events there. */
bool slices_next(const struct sources *sources, struct range *rest, struct range *slice);

/* @slice with time on either side, which shows what is usual. Each @step takes four times more. */
struct range slices_widen(const struct sources *sources, struct range slice, unsigned int step);

#endif
