/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How far before a range a reader begins, to know what is open at its start. */
#ifndef FLYREC_READ_LEAD_IN_H
#define FLYREC_READ_LEAD_IN_H

#include "read/sources.h"

/* @files could all be merged, and are in their order. Returns 0 if it reaches back past them all.
 */
uint64_t lead_in_find_start(const struct source_file *const *files, size_t count, uint64_t from);

#endif
