/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "read/time-text.h"

#include <inttypes.h>
#include <time.h>

#include "base/text.h"

struct time_text date_local(uint64_t date, bool zone)
{
	time_t second = (time_t)(date / NANOSECONDS);
	char clock[24] = "", offset[8] = "";
	struct time_text out;
	struct tm local;

	if (localtime_r(&second, &local)) {
		strftime(clock, sizeof(clock), "%F %T", &local);
		strftime(offset, sizeof(offset), " %z", &local);
	}
	text_format(out.text, sizeof(out.text), "%s.%06" PRIu64 "%s", clock,
		    date % NANOSECONDS / 1000, zone ? offset : "");
	return out;
}

struct time_text date_utc(uint64_t date)
{
	time_t second = (time_t)(date / NANOSECONDS);
	char clock[24] = "";
	struct time_text out;
	struct tm utc;

	if (gmtime_r(&second, &utc))
		strftime(clock, sizeof(clock), "%FT%T", &utc);
	text_format(out.text, sizeof(out.text), "%s.%09" PRIu64 "Z", clock, date % NANOSECONDS);
	return out;
}

struct time_text time_shown(const struct header *header, uint64_t time)
{
	uint64_t shown = header_shown_time(header, time), microseconds = (shown + 500) / 1000;
	struct time_text out;

	if (header_counts_nanoseconds(header))
		text_format(out.text, sizeof(out.text), "%" PRIu64 ".%06" PRIu64,
			    microseconds / 1000000, microseconds % 1000000);
	else
		text_format(out.text, sizeof(out.text), "%" PRIu64, shown);
	return out;
}
