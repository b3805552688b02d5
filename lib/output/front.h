/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Gives a file that is about to be completed its final formats and symbols. */
#ifndef FLYREC_OUTPUT_FRONT_H
#define FLYREC_OUTPUT_FRONT_H

#include "capture/metadata.h"
#include "capture/window.h"
#include "file/part.h"

struct front {
	struct metadata *metadata; /* while it is held */
	struct header reduced;	   /* borrows all but its symbols */
};

/*
 * Sets the part's front, unless the one on disk will do. The events are in @snapshot or, if that is
 * NULL, in the part. If the used symbols cannot be told, the file keeps them all.
 */
void front_attach(struct front *front, struct metadata *metadata, struct part *part,
		  const struct snapshot *snapshot);
void front_detach(struct front *front, struct part *part);

#endif
