/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A dump comes one ring after another, each from its oldest page, so a file that stopped at
 * --max-size would lack the newest events. This holds the newest pages of every ring until the end.
 */
#ifndef FLYREC_STREAM_HELD_DUMP_H
#define FLYREC_STREAM_HELD_DUMP_H

#include "file/part.h"
#include "format/cpustat.h"

/* What the receiver knows of one of the sender's rings, over all files that it makes of it. */
struct received_stream {
	struct cpustat claimed; /* at the sender's last checkpoint */
	uint64_t events;	/* in the pages that have come */
	uint64_t announced;	/* the bytes of pages that will come, if the file is a dump */
};

struct held_dump;

/* Its memory is bounded by @max_size and by what the machine can spare, whatever is announced. */
struct held_dump *held_dump_new(const struct header *description, struct page_layout layout,
				const struct received_stream *streams, uint64_t max_size,
				struct error *error);
void held_dump_free(struct held_dump *dump);

/* Takes pages that have been checked. Fails if they are more than was announced. */
int held_dump_add(struct held_dump *dump, uint32_t stream, const uint8_t *pages, size_t size,
		  struct error *error);

/* A run for each ring. */
const struct dump_pages *held_dump_pages(const struct held_dump *dump);

/*
 * Writes what fits into @part, which has its pages and metadata, and adds the rest to the sender's
 * losses in @counts. If there is such a rest, @result gets --max-size as its reason.
 */
int held_dump_write(const struct held_dump *dump, struct part *part, struct checkpoint *counts,
		    struct progress *result, struct error *error);

#endif
