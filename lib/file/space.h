/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How much more a session may write, and the blocks that it takes ahead of need. */
#ifndef FLYREC_FILE_SPACE_H
#define FLYREC_FILE_SPACE_H

#include "file/part.h"

struct allowance {
	uint64_t bytes;		/* whole pages */
	enum end_reason reason; /* the limit that comes first */
	uint64_t min_free;	/* with the default worked out */
	uint64_t spare;		/* on the disk, above that */
};

/* @min_free may be MIN_FREE_DEFAULT. */
struct allowance space_allowance(struct part *part, uint64_t min_free);

/* For the whole of a file that is still empty, and is written once. */
struct allowance space_for_dump(const struct part *part, uint64_t min_free);

/* Describes an allowance that is used up. */
int space_explain(const struct part *part, const struct allowance *allowance, struct error *error);

/* Takes blocks for @size more bytes and then some, if there is plenty of room. */
void space_preallocate(struct part *part, struct stream *stream, uint64_t size,
		       const struct allowance *allowance);

/* Gives back the blocks that were taken and not written. Returns whether there were any. */
bool space_release(struct part *part);

/* What the file's owner may still write, or UINT64_MAX if the file system does not say. */
uint64_t space_available(int fd);

#endif
