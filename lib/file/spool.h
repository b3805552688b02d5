/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A file of pages for each CPU, where the file system has no sparse files. They are copied into a
 * new file at the end, and nothing is removed until that is on disk.
 */
#ifndef FLYREC_FILE_SPOOL_H
#define FLYREC_FILE_SPOOL_H

#include "file/part.h"

int spool_create(struct part *part, uint32_t index, struct error *error);

/* Leaves the stream without a descriptor if the CPU never had a spool. */
int spool_reopen(struct part *part, uint32_t index, struct error *error);

/* Replaces the partial file by @header and the pages at the offsets in the part's CPU table. */
int spool_gather(struct part *part, const struct buffer *header, struct error *error);

void spool_remove_all(const struct part *part);

#endif
