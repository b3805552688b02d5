/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A stall over time, as JSON for the page and the export to draw. It names only the tasks that the
 * stall's text names. A time in it is in nanoseconds from its own "time".
 *
 * It has duration_ns, the stall, the trigger or null, holes, and rows: the parts first, and then
 * tasks, CPUs and disks. A row has a name and marks. A mark has start, length, look, label, text,
 * and waker, which is a row or null. The stall and the holes are marks too.
 */
#ifndef FLYREC_RENDER_PICTURE_H
#define FLYREC_RENDER_PICTURE_H

#include <jansson.h>

#include "analyze/stall.h"
#include "render/marks.h"

/* Each look in a word or two. */
extern const char *const look_meanings[LOOKS];

/* That of a part, by its cause. */
unsigned int picture_look_of_cause(const char *name);

/* It shows the first @parts one by one, in about @most_marks. @trigger is a time, or 0. Returns
 * NULL without memory. */
json_t *picture_describe(const struct schedule *schedule, const struct stall *stall, size_t parts,
			 uint64_t trigger, size_t most_marks);

#endif
