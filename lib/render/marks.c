/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/marks.h"

/* Marks this much shorter than the mean are the first to be joined. */
#define FINEST_JOIN 64

/* Sets *@joined to the marks from @first on that together reach @shortest. Returns their end. */
static size_t join(const struct mark *marks, size_t first, size_t count, uint64_t shortest,
		   struct mark *joined)
{
	uint64_t sums[LOOKS] = { 0 };
	size_t end = first;

	*joined = marks[first];
	for (; end < count && interval_length(marks[end].time) < shortest &&
	       marks[end].time.start - joined->time.start < shortest;
	     end++) {
		if ((sums[marks[end].look] += interval_length(marks[end].time)) >
		    sums[joined->look])
			joined->look = marks[end].look;
		joined->time.end = marks[end].time.end;
	}

	if (end > first + 1)
		*joined = (struct mark){ joined->time, joined->look, NULL, end - first,
					 sums[joined->look] };
	return MAX(end, first + 1);
}

static size_t count_joined(const struct intervals *marks, uint64_t shortest)
{
	struct mark joined;
	size_t count = 0;

	for (size_t at = 0; at < marks->count; count++)
		at = join((const void *)marks->items, at, marks->count, shortest, &joined);
	return count;
}

void marks_thin_out(struct intervals *marks, struct interval range, size_t most)
{
	uint64_t shortest = interval_length(range) / most / FINEST_JOIN + 1;
	struct mark *all = (void *)marks->items, joined;
	size_t count = 0;

	if (marks->count <= most)
		return;

	while (count_joined(marks, shortest) > most && shortest < UINT64_MAX / 2)
		shortest *= 2;
	for (size_t at = 0; at < marks->count; all[count++] = joined)
		at = join(all, at, marks->count, shortest, &joined);
	marks->count = count;
}
