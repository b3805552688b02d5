/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "query/moment.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/text.h"

/* The year 2554, where nanoseconds no longer fit. */
#define LATEST_SECOND (UINT64_MAX / NANOSECONDS - 1)

static bool take(const char **text, const char *characters)
{
	bool found = **text && strchr(characters, **text);

	*text += found;
	return found;
}

static bool take_number(const char **text, int most_digits, int most, int *number)
{
	int digits = 0;

	for (*number = 0; digits < most_digits && isdigit((unsigned char)**text); digits++)
		*number = *number * 10 + *(*text)++ - '0';
	return digits && *number <= most;
}

/* ISO 8601 and Python's logs have a comma. */
static bool take_fraction(const char **text, struct moment *moment)
{
	uint32_t scale = NANOSECONDS;

	if (!take(text, ".,"))
		return true;

	for (; isdigit((unsigned char)**text); ++*text, moment->digits++) {
		scale /= 10;
		moment->fraction += (uint32_t)(**text - '0') * scale;
	}
	return moment->digits;
}

static bool take_seconds(const char **text, struct moment *moment)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;

	errno = 0;
	moment->whole = strtoull(*text, &end, 10);
	*text = end;
	return !errno && take_fraction(text, moment);
}

static bool take_clock(const char **text, struct moment *moment)
{
	struct tm *local = &moment->local;

	if (!take_number(text, 2, 23, &local->tm_hour) || !take(text, ":") ||
	    !take_number(text, 2, 59, &local->tm_min))
		return false;
	moment->lacks_seconds = !take(text, ":");
	return moment->lacks_seconds ||
	       (take_number(text, 2, 59, &local->tm_sec) && take_fraction(text, moment));
}

static bool take_day(const char **text, struct tm *day)
{
	struct tm checked;

	if (!take_number(text, 4, 2500, &day->tm_year) || day->tm_year < 1970 ||
	    !take(text, "-/") || !take_number(text, 2, 12, &day->tm_mon) || !take(text, "-/") ||
	    !take_number(text, 2, 31, &day->tm_mday))
		return false;

	day->tm_year -= 1900;
	day->tm_mon--;
	checked = *day;
	return timegm(&checked) >= 0 && checked.tm_mon == day->tm_mon;
}

static bool take_zone(const char **text, struct moment *moment)
{
	int hours = 0, minutes = 0, sign = **text == '-' ? -1 : 1;
	int64_t seconds = timegm(&moment->local);

	if (strcasecmp(*text, "Z") == 0 || strcasecmp(*text, "UTC") == 0 ||
	    strcasecmp(*text, "GMT") == 0)
		*text = "";
	else if (!take(text, "+-") || !take_number(text, 2, 14, &hours) ||
		 ((take(text, ":") || **text) && !take_number(text, 2, 59, &minutes)))
		return false;

	moment->kind = MOMENT_DATE;
	moment->whole = (uint64_t)MAX(seconds - (int64_t)sign * (hours * 60 + minutes) * 60, 0);
	return true;
}

static bool take_date(const char **text, struct moment *moment)
{
	moment->kind = MOMENT_LOCAL_DATE;
	if (!take_day(text, &moment->local))
		return false;
	if (!**text)
		return true;
	if (!take(text, "Tt _"))
		return false;

	*text += strspn(*text, " ");
	if (!take_clock(text, moment))
		return false;

	*text += strspn(*text, " ");
	return !**text || take_zone(text, moment);
}

static bool parse(const char *text, struct moment *moment)
{
	const char *after_digits = text + strspn(text, "0123456789");
	bool good;

	if (strcasecmp(text, "trigger") == 0) {
		moment->kind = MOMENT_TRIGGER;
		return true;
	}

	if (take(&text, "@")) {
		moment->kind = MOMENT_DATE;
		good = take_seconds(&text, moment) && moment->whole <= LATEST_SECOND;
	} else if (*after_digits == '-' || *after_digits == '/') {
		good = take_date(&text, moment);
	} else if (*after_digits == ':' && after_digits[1]) {
		moment->kind = MOMENT_DAILY;
		good = take_clock(&text, moment);
	} else {
		/* A colon follows the timestamp in a report, and is easily copied with it. */
		moment->kind = MOMENT_TIMESTAMP;
		good = take_seconds(&text, moment);
		take(&text, ":");
	}

	return good && !*text;
}

int moment_parse(const char *text, struct moment *moment, struct error *error)
{
	const char *start = text + strspn(text, " \t");
	size_t length = strlen(start);

	while (length && isspace((unsigned char)start[length - 1]))
		length--;

	*moment = (struct moment){ 0 };
	if (text_format(moment->typed, sizeof(moment->typed), "%.*s", (int)length, start) &&
	    parse(moment->typed, moment))
		return 0;

	return error_usage(error,
			   "'%.64s' is not a time such as 12:00:05.25, '2026-12-26 12:00:05', "
			   "2026-12-26T11:00:05Z, @1798282805 or the timestamp 5021.25",
			   text);
}

uint64_t moment_precision(const struct moment *moment)
{
	uint64_t precision = NANOSECONDS;

	for (int i = 0; i < moment->digits && precision > 1; i++)
		precision /= 10;
	return moment->lacks_seconds ? 60 * precision : precision;
}

bool moment_is_date(const struct moment *moment)
{
	return moment->kind == MOMENT_DATE || moment->kind == MOMENT_LOCAL_DATE ||
	       moment->kind == MOMENT_DAILY;
}

static void add_date(const struct moment *moment, uint64_t seconds, struct buffer *dates)
{
	uint64_t date = seconds * NANOSECONDS + moment->fraction;

	buffer_add(dates, &date, sizeof(date));
}

/* Tries the zone's offset of the day before and of the day after, which differ around a change. */
static void add_local(const struct moment *moment, struct tm day, struct buffer *dates)
{
	time_t as_utc, found = -1;

	day.tm_hour = moment->local.tm_hour;
	day.tm_min = moment->local.tm_min;
	day.tm_sec = moment->local.tm_sec;
	as_utc = timegm(&day);

	for (time_t shift = -86400; shift <= 86400; shift += (time_t)2 * 86400) {
		time_t near = as_utc + shift, second;
		struct tm then, check;

		if (!localtime_r(&near, &then))
			continue;

		second = as_utc - then.tm_gmtoff;
		if (second < 0 || second == found || !localtime_r(&second, &check) ||
		    check.tm_gmtoff != then.tm_gmtoff)
			continue;

		found = second;
		add_date(moment, (uint64_t)second, dates);
	}
}

void moment_dates(const struct moment *moment, uint64_t earliest, uint64_t latest,
		  struct buffer *dates)
{
	if (moment->kind == MOMENT_DATE) {
		add_date(moment, moment->whole, dates);
		return;
	}
	if (moment->kind == MOMENT_LOCAL_DATE) {
		add_local(moment, moment->local, dates);
		return;
	}

	/* A day to spare for the zone, and one for a range that begins or ends outside. */
	for (uint64_t day = subtract_or_zero(earliest / DAY_NS, 2); day <= latest / DAY_NS + 2;
	     day++) {
		time_t second = (time_t)(day * 86400);
		struct tm calendar;

		if (gmtime_r(&second, &calendar))
			add_local(moment, calendar, dates);
	}
}
