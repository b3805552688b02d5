/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "query/slices.h"

#define SLICE_BYTES (128 * MIB)
#define MARGIN_BYTES (32 * MIB)
#define LONGEST_MARGIN (30 * NANOSECONDS)

/* Files of a few events say nothing of the rate. */
#define SHORTEST_TIME (NANOSECONDS / 10)

struct range slices_trim(const struct sources *sources, struct range range)
{
	struct range held = { range.boot, UINT64_MAX, 0 };

	for (size_t i = 0; i < sources->count; i++) {
		if (range_touches(&range, sources->files[i])) {
			held.from = MIN(held.from, MAX(range.from, sources->files[i]->first));
			held.to = MAX(held.to, MIN(range.to, sources->files[i]->last));
		}
	}
	return held;
}

/* No file that reaches into @range has more than @bytes in this time, or in its own. */
static uint64_t find_time_for(const struct sources *sources, struct range range, uint64_t bytes)
{
	double time = (double)(UINT64_MAX / 4), all_bytes = 0;

	for (size_t i = 0; i < sources->count; i++) {
		const struct source_file *file = sources->files[i];
		double own = range_touches(&range, file) ? source_file_page_bytes(file) : 0;

		all_bytes += own;
		if (own > 0)
			time = MIN(time, (double)MAX(file->last - file->first, SHORTEST_TIME) *
						 (double)bytes / own);
	}
	return all_bytes > (double)bytes ? MAX((uint64_t)time, SHORTEST_TIME) : UINT64_MAX / 4;
}

bool slices_next(const struct sources *sources, struct range *rest, struct range *slice)
{
	uint64_t length;

	if (rest->from > rest->to)
		return false;

	*slice = slices_trim(sources, *rest);
	if (slice->from > slice->to)
		return false;

	/* They are read side by side, so they are of one length. */
	length = slice->to - slice->from;
	slice->to =
		slice->from + length / (length / find_time_for(sources, *slice, SLICE_BYTES) + 1);
	*rest = slice->to < rest->to ? (struct range){ rest->boot, slice->to + 1, rest->to } :
				       (struct range){ rest->boot, 1, 0 };
	return true;
}

static struct range widened(struct range range, uint64_t margin)
{
	return (struct range){ range.boot, subtract_or_zero(range.from, margin),
			       range.to + MIN(margin, UINT64_MAX - range.to) };
}

struct range slices_widen(const struct sources *sources, struct range slice, unsigned int step)
{
	uint64_t margin = find_time_for(sources, widened(slice, LONGEST_MARGIN), MARGIN_BYTES);

	return widened(slice, MIN(margin, LONGEST_MARGIN) << 2 * step);
}
