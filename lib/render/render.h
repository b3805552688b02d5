/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What every way of writing out events is given. */
#ifndef FLYREC_RENDER_RENDER_H
#define FLYREC_RENDER_RENDER_H

#include <stdio.h>

#include "read/cursor.h"

struct render_job {
	struct cursor *cursor;
	FILE *out;
	struct sources *sources; /* for warnings */
};

/* Where an output that goes by time shows a hole: at its end, or at the range's if that is earlier.
 */
static inline uint64_t render_time_of_hole(const struct trace_set *set, const struct hole *hole)
{
	return MIN(hole->to, trace_set_times(set)->last);
}

#endif
