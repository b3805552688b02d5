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
#define WRAPPED_LINE "wrapped: yes\n"
#define TRIMMED_LINE "trimmed: yes\n"
#define OVERRUN_LABEL "overrun: "

/* Each count has at most 20 digits and a newline. */
_Static_assert(sizeof("CPU: 65535\n" BYTES_LABEL EVENTS_LABEL LOST_LABEL LOWER_BOUND EARLIER_LABEL
			      WRAPPED_LINE) +
			       4 * 21 + CPUSTAT_KERNEL_SIZE <=
		       CPUSTAT_SIZE,
	       "the longest text must fit");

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
	if (stat->wrapped || stat->trimmed)
		text_format(strchr(out, '\0'), CPUSTAT_SIZE - strlen(out), "%s",
			    stat->wrapped ? WRAPPED_LINE : TRIMMED_LINE);

	if (padded) {
		size_t length = strlen(out);

		memset(out + length, ' ', CPUSTAT_SIZE - 1 - length);
		out[CPUSTAT_SIZE - 1] = '\0';
	}
}

static bool find_counter(const char *text, const char *label, int64_t *printed)
{
	uint64_t magnitude = 0;
	bool negative = text_find_number(text, text_printf("%s-", label).text, &magnitude);

	if (!negative && !text_find_number(text, label, &magnitude))
		return false;

	*printed = (int64_t)MIN(magnitude, INT64_MAX);
	if (negative)
		*printed = -*printed;
	return true;
}

int64_t cpustat_printed_counter(const char *text, const char *label)
{
	int64_t printed = 0;

	find_counter(text, label, &printed);
	return printed;
}

bool cpustat_find_losses(const char *text, uint64_t *lost, bool *exact)
{
	static const char *const labels[] = { OVERRUN_LABEL,
					      "commit overrun: ", "dropped events: " };
	bool found = false;

	*lost = 0;
	*exact = text_find_number(text, LOST_LABEL, lost);
	if (*exact || text_find_number(text, LOST_LABEL LOWER_BOUND, lost))
		return true;

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
		int64_t printed = 0;

		found |= find_counter(text, labels[i], &printed);
		*lost += cpustat_counter_value(printed);
	}

	*exact = found;
	return found;
}

bool cpustat_shows_wrap(const char *text, uint64_t marked)
{
	uint64_t overwritten = cpustat_counter_value(cpustat_printed_counter(text, OVERRUN_LABEL));
	struct cpustat stat;

	cpustat_decode(text, &stat);
	if (stat.wrapped || stat.trimmed)
		return stat.wrapped;
	if (!strstr(text, "\n" LOST_LABEL))
		return overwritten > marked;

	/* After a rotation, the kernel's count covers the earlier files too. */
	return !stat.earlier && overwritten > stat.lost;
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
	stat->wrapped = strstr(text, "\n" WRAPPED_LINE) != NULL;
	stat->trimmed = strstr(text, "\n" TRIMMED_LINE) != NULL;

	text_format(stat->kernel, sizeof(stat->kernel), "%s", kernel ? kernel + 1 : "");
	own = strstr(stat->kernel, BYTES_LABEL);
	if (own)
		*own = '\0';

	/* Only whole lines are kept. */
	own = strrchr(stat->kernel, '\n');
	*(own ? own + 1 : stat->kernel) = '\0';
}
