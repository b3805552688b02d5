/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The marks of one row of a picture. Where they are too many, the short ones are joined. */
#ifndef FLYREC_RENDER_MARKS_H
#define FLYREC_RENDER_MARKS_H

#include "analyze/stall.h"

/* The looks beyond those of enum activity. */
enum { LOOK_IDLE = ACTIVITIES, LOOK_OTHER, LOOK_INTERRUPTS, LOOK_REST, LOOK_HOLE, LOOKS };

struct mark {
	struct interval time;
	unsigned int look;
	const void *item; /* that it stands for, or NULL */

	/* Of one that joins several. The look is that of the largest share. */
	size_t count;
	uint64_t share;
};

/* Joins marks within @range until @most are left. */
void marks_thin_out(struct intervals *marks, struct interval range, size_t most);

#endif
