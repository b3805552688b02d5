/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/cpustat.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

#define BYTES_LABEL "bytes in file: "
#define EVENTS_LABEL "events in file: "
#define LOST_LABEL "events lost: "
#define LOWER_BOUND "at least "
#define EARLIER_LABEL "events before file: "

void cpustat_encode(const struct cpustat *stat, uint32_t cpu, bool padded, char out[CPUSTAT_SIZE])
{
	text_format(out, CPUSTAT_SIZE,
		    "CPU: %" PRIu32 "\n%s" BYTES_LABEL "%" PRIu64 "\n" EVENTS_LABEL "%" PRIu64
		    "\n" LOST_LABEL "%s%" PRIu64 "\n",
		    cpu, stat->kernel, stat->bytes, stat->events,
		    stat->lost_exact ? "" : LOWER_BOUND, stat->lost);
	if (stat->earlier)
		text_format(strchr(out, '\0'), CPUSTAT_SIZE - strlen(out),
			    EARLIER_LABEL "%" PRIu64 "\n", stat->earlier);

	if (padded) {
		size_t length = strlen(out);

		memset(out + length, ' ', CPUSTAT_SIZE - 1 - length);
		out[CPUSTAT_SIZE - 1] = '\0';
	}
}

bool cpustat_find_losses(const char *text, uint64_t *lost, bool *exact)
{
	static const char *const labels[] = { "overrun: ", "commit overrun: ", "dropped events: " };
	bool found = false;

	*lost = 0;
	*exact = text_find_number(text, LOST_LABEL, lost);
	if (*exact || text_find_number(text, LOST_LABEL LOWER_BOUND, lost))
		return true;

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
		uint64_t count = 0;

		found |= text_find_number(text, labels[i], &count);
		*lost += count;
	}

	*exact = found;
	return found;
}

void cpustat_decode(const char *text, struct cpustat *stat)
{
	const char *kernel = strchr(text, '\n');
	char *own;

	*stat = (struct cpustat){ 0 };
	text_find_number(text, BYTES_LABEL, &stat->bytes);
	text_find_number(text, EVENTS_LABEL, &stat->events);
	text_find_number(text, EARLIER_LABEL, &stat->earlier);
	cpustat_find_losses(text, &stat->lost, &stat->lost_exact);

	text_format(stat->kernel, sizeof(stat->kernel), "%s", kernel ? kernel + 1 : "");
	own = strstr(stat->kernel, BYTES_LABEL);
	if (own)
		*own = '\0';

	/* Only whole lines are kept. */
	own = strrchr(stat->kernel, '\n');
	*(own ? own + 1 : stat->kernel) = '\0';
}
