/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "read/lead-in.h"

/* About a million events, so that a short range of a long series stays quick to read. */
#define LEAD_IN_BYTES (64 * MIB)

/* What it costs to merge one more header. */
#define BYTES_FOR_A_FILE (4 * MIB)

/* It takes each file's events to be spread evenly over its time. */
uint64_t lead_in_find_start(const struct source_file *const *files, size_t count, uint64_t from)
{
	double budget = LEAD_IN_BYTES;

	for (size_t i = count; i-- > 0;) {
		const struct source_file *file = files[i];
		uint64_t end = MIN(from, file->last);
		double share, bytes;

		if (!file->has_events || file->first >= from)
			continue;
		if (file->last < from && trace_check_whole(&file->trace, IGNORE_ERROR) < 0)
			return file->last + 1;

		share = (double)(end - file->first) / ((double)(file->last - file->first) + 1);
		bytes = share * source_file_page_bytes(file);
		if (bytes > budget)
			return end -
			       (uint64_t)((double)(end - file->first) / 2 * (budget / bytes)) * 2;

		budget -= bytes + BYTES_FOR_A_FILE;
		if (budget <= 0)
			return file->first;
	}
	return 0;
}
