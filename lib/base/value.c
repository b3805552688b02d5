/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/value.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/units.h"

int value_size(const char *text, uint64_t bare_unit, uint64_t least, uint64_t most, uint64_t *bytes,
	       struct error *error)
{
	uint64_t value;

	if (!units_parse_size(text, bare_unit, &value))
		return error_usage(error, "'%.64s' is not a size such as 4096, 64k or 1.5G", text);
	if (value < least)
		return error_usage(error, "must be at least %s", units_size(least).text);
	if (value > most)
		return error_usage(error, "must be at most %s", units_size(most).text);

	*bytes = value;
	return 0;
}

int value_duration(const char *text, uint64_t least, uint64_t *milliseconds, struct error *error)
{
	uint64_t value;

	if (!units_parse_duration(text, &value))
		return error_usage(error, "'%.64s' is not a time such as 500ms, 10s, 5min or 1h",
				   text);
	if (value < least)
		return error_usage(error, "must be at least %s", units_duration(least).text);

	*milliseconds = value;
	return 0;
}

int value_number(const char *text, int64_t least, int64_t most, int64_t *number,
		 struct error *error)
{
	long long value;
	char *end;

	errno = 0;
	value = strtoll(text, &end, 10);
	if (errno || end == text || *end || value < least || value > most)
		return error_usage(error, "'%.64s' is not a number from %" PRId64 " to %" PRId64,
				   text, least, most);

	*number = value;
	return 0;
}

int value_switch(const char *text, bool *on, struct error *error)
{
	if (!units_parse_switch(text, on))
		return error_usage(error, "'%.64s' is neither yes nor no", text);
	return 0;
}
