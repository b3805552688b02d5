/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Joins two tables of one kernel's symbols, which differ if they are trimmed or modules came. */
#ifndef FLYREC_READ_MERGE_SYMBOLS_H
#define FLYREC_READ_MERGE_SYMBOLS_H

#include "base/buffer.h"

/*
 * Adds the lines of @earlier that @symbols lacks. Returns 1 if some were left out, because their
 * addresses belong to something else in @symbols; or -1 without memory.
 */
int merge_symbols(struct buffer *symbols, const struct buffer *earlier);

#endif
