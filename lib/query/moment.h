/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A time as people name it. Dates are nanoseconds since 1970. */
#ifndef FLYREC_QUERY_MOMENT_H
#define FLYREC_QUERY_MOMENT_H

#include <time.h>

#include "base/buffer.h"
#include "base/error.h"
#include "format/header.h"

#define DAY_NS (86400 * NANOSECONDS)

enum moment_kind {
	MOMENT_NONE,
	MOMENT_TIMESTAMP, /* as a report prints it */
	MOMENT_DATE,
	MOMENT_LOCAL_DATE, /* comes twice when summer time ends */
	MOMENT_DAILY,	   /* a local time without a day */
	MOMENT_TRIGGER,
};

struct moment {
	enum moment_kind kind;
	char typed[64];
	struct tm local;
	uint64_t whole;	   /* seconds of a date or a timestamp; or ticks */
	uint32_t fraction; /* in nanoseconds */
	int digits;	   /* that the fraction was typed with */
	bool lacks_seconds;
};

int moment_parse(const char *text, struct moment *moment, struct error *error);
/* The time that its last digit stands for, such as a second for "12:00:05". */
uint64_t moment_precision(const struct moment *moment);
bool moment_is_date(const struct moment *moment);
/* Appends each date, as a uint64_t, that @moment can mean. Only a daily one needs the bounds. */
void moment_dates(const struct moment *moment, uint64_t earliest, uint64_t latest,
		  struct buffer *dates);

#endif
