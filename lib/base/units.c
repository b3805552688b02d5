/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

#define SECOND UINT64_C(1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* Far above any real value, and low enough that sums and JSON integers cannot overflow. */
#define LARGEST_VALUE (1024 * TIB)

struct unit {
	const char *spellings[4];
	uint64_t factor;
};

static const struct unit size_units[] = {
	{ { "B" }, 1 },
	{ { "KiB", "k", "kB" }, KIB },
	{ { "MiB", "M", "MB" }, MIB },
	{ { "GiB", "G", "GB" }, GIB },
	{ { "TiB", "T", "TB" }, TIB },
};

static const struct unit time_units[] = {
	{ { "ms", "msec" }, 1 },
	{ { "s", "sec", "second", "seconds" }, SECOND },
	{ { "min", "m", "minute", "minutes" }, MINUTE },
	{ { "h", "hr", "hour", "hours" }, HOUR },
	{ { "d", "day", "days" }, DAY },
};

static const struct unit short_time_units[] = {
	{ { "us", "usec", "\u00b5s", "\u03bcs" }, 1 },
	{ { "ms", "msec" }, 1000 },
	{ { "s", "sec", "second", "seconds" }, 1000 * SECOND },
	{ { "min", "m", "minute", "minutes" }, 1000 * MINUTE },
};

static uint64_t find_factor(const char *name, const struct unit *units, size_t count)
{
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < ARRAY_SIZE(units->spellings) && units[i].spellings[j]; j++)
			if (strcasecmp(name, units[i].spellings[j]) == 0)
				return units[i].factor;

	return 0;
}

/* Not strtod(), which follows the locale and takes signs, exponents and hexadecimal. */
static bool parse_quantity(const char *text, const struct unit *units, size_t count,
			   uint64_t factor, uint64_t *value)
{
	uint64_t whole = 0, fraction = 0, scale = 1;

	if (!isdigit((unsigned char)*text))
		return false;

	for (; isdigit((unsigned char)*text); text++) {
		whole = whole * 10 + (uint64_t)(*text - '0');
		if (whole > LARGEST_VALUE)
			return false;
	}

	if (*text == '.' && isdigit((unsigned char)text[1])) {
		for (text++; isdigit((unsigned char)*text) && scale < 1000000; text++) {
			fraction = fraction * 10 + (uint64_t)(*text - '0');
			scale *= 10;
		}
	}

	text += strspn(text, " \t");
	if (*text)
		factor = find_factor(text, units, count);
	if (!factor || whole > LARGEST_VALUE / factor)
		return false;

	/* Rounded up, because a small amount must not turn into 0, which means "none". */
	*value = whole * factor + round_up(fraction * factor, scale) / scale;
	return true;
}

bool units_parse_size(const char *text, uint64_t bare_unit, uint64_t *bytes)
{
	return parse_quantity(text, size_units, ARRAY_SIZE(size_units), bare_unit, bytes);
}

bool units_parse_duration(const char *text, uint64_t *milliseconds)
{
	return parse_quantity(text, time_units, ARRAY_SIZE(time_units), SECOND, milliseconds);
}

bool units_parse_switch(const char *text, bool *on)
{
	static const char *const pairs[][2] = {
		{ "no", "yes" }, { "false", "true" }, { "off", "on" }, { "0", "1" }
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		*on = strcasecmp(text, pairs[i][1]) == 0;
		if (*on || strcasecmp(text, pairs[i][0]) == 0)
			return true;
	}

	return false;
}

static struct units_text describe(uint64_t value, const struct unit *units, size_t count)
{
	const struct unit *unit = &units[count - 1];
	struct units_text out;

	while (unit > units && value < unit->factor)
		unit--;

	if (value % unit->factor == 0)
		text_format(out.text, sizeof(out.text), "%" PRIu64 " %s", value / unit->factor,
			    unit->spellings[0]);
	else
		text_format(out.text, sizeof(out.text), "%.1f %s",
			    (double)value / (double)unit->factor, unit->spellings[0]);
	return out;
}

struct units_text units_size(uint64_t bytes)
{
	return describe(bytes, size_units, ARRAY_SIZE(size_units));
}

struct units_text units_size_argument(uint64_t bytes)
{
	struct units_text out;

	text_format(out.text, sizeof(out.text), "%" PRIu64 "M", round_up(bytes, MIB) / MIB);
	return out;
}

struct units_text units_duration(uint64_t milliseconds)
{
	return describe(milliseconds, time_units, ARRAY_SIZE(time_units));
}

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

int value_microseconds(const char *text, uint64_t *microseconds, struct error *error)
{
	uint64_t value;

	if (!parse_quantity(text, short_time_units, ARRAY_SIZE(short_time_units), 0, &value))
		return error_usage(
			error, "'%.64s' is not a time with a unit, such as 50us, 2ms or 1s", text);
	if (!value || value > 1000 * HOUR)
		return error_usage(error, "the time must be from 1us to 60min");

	*microseconds = value;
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

int value_nanoseconds(const char *text, uint64_t *nanoseconds, struct error *error)
{
	uint64_t value;

	if (parse_quantity(text, short_time_units, ARRAY_SIZE(short_time_units), 1000 * SECOND,
			   &value))
		*nanoseconds = value * 1000;
	else if (units_parse_duration(text, &value))
		*nanoseconds = MIN(value, 10000 * DAY) * 1000000;
	else
		return error_usage(error, "'%.64s' is not a time such as 50us, 500ms, 3s or 5min",
				   text);

	return *nanoseconds ? 0 : error_usage(error, "the time must be more than 0");
}
