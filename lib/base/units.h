/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Parses and formats sizes, durations, numbers and switches as people write them. The units_parse
 * functions return false on bad text; the value functions also check a range and set an error.
 */
#ifndef FLYREC_BASE_UNITS_H
#define FLYREC_BASE_UNITS_H

#include "base/error.h"

/* "4096", "64k", "8 MiB", "1.5G". Every prefix is a power of 1024. */
bool units_parse_size(const char *text, uint64_t bare_unit, uint64_t *bytes);

/* "500ms", "10s", "5min", "1h". A bare number is seconds. */
bool units_parse_duration(const char *text, uint64_t *milliseconds);

bool units_parse_switch(const char *text, bool *on);

/* Returned by value, so that it can stand in a printf argument list. */
struct units_text {
	char text[32];
};

struct units_text units_size(uint64_t bytes);
struct units_text units_duration(uint64_t milliseconds);

/* Rounded up to whole MiB, in the form of a flag's value, such as "8M". */
struct units_text units_size_argument(uint64_t bytes);

int value_size(const char *text, uint64_t bare_unit, uint64_t least, uint64_t most, uint64_t *bytes,
	       struct error *error);
int value_duration(const char *text, uint64_t least, uint64_t *milliseconds, struct error *error);
int value_microseconds(const char *text, uint64_t *microseconds, struct error *error);
int value_number(const char *text, int64_t least, int64_t most, int64_t *number,
		 struct error *error);
int value_switch(const char *text, bool *on, struct error *error);
/* For a stretch of a trace: from "1us" to days. */
int value_nanoseconds(const char *text, uint64_t *nanoseconds, struct error *error);

#endif
