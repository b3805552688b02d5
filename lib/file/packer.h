/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns arriving pages into compressed chunks, at a faster level when it falls behind. */
#ifndef FLYREC_PACKER_H
#define FLYREC_PACKER_H

#include <sys/types.h>

#include "file/pages.h"
#include "format/header.h"

struct packer;

/* For files like that of @header. Returns NULL without memory. */
struct packer *packer_new(const struct header *header);
void packer_free(struct packer *packer);

/* Takes as many of @pages as one chunk holds. Returns their size, or -1 with errno set. */
ssize_t packer_take(struct packer *packer, const struct pages *pages);

/* The chunk for the first @size bytes that were taken. It is valid until the next call. */
struct buffer *packer_pack(struct packer *packer, size_t size);

/* Tells how long the writer has waited for the disk. */
void packer_note_wait(struct packer *packer, uint64_t nanoseconds);

#endif
