/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What every way of writing out events is given. */
#ifndef FLYREC_RENDER_RENDER_H
#define FLYREC_RENDER_RENDER_H

#include <stdio.h>

#include "query/selection.h"
#include "read/cursor.h"
#include "symbols/symbolizer.h"

struct render_job {
	struct cursor *cursor;
	FILE *out;
	struct sources *sources; /* for warnings */
	struct symbolizer *symbolizer;
	const struct selection *selection; /* that the cursor has */
	bool is_uncompressed;
};

/* A switch there repeats one of the main buffer, for the sake of the user stack that follows. */
static inline bool render_is_in_stack_buffer(const struct trace_set *set,
					     const struct trace_event *event)
{
	return strcmp(header_buffer_name(trace_set_header(set), event->stream),
		      HEADER_USER_STACKS_BUFFER) == 0;
}

/* Where an output that goes by time shows a hole: at its end, or at the range's if that is earlier.
 */
static inline uint64_t render_time_of_hole(const struct trace_set *set, const struct hole *hole)
{
	return MIN(hole->to, trace_set_times(set)->last);
}

#endif
