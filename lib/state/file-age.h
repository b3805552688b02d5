/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * How old a file really is, whatever has been done to the time of day. The time that the machine
 * has been up is certain. The time that it was off counts only between dates that can be trusted,
 * so a file may seem younger than it is, but never older.
 */
#ifndef FLYREC_STATE_FILE_AGE_H
#define FLYREC_STATE_FILE_AGE_H

#include <jansson.h>

#include "format/header.h"

struct clock_reading {
	char boot_id[BOOT_ID_SIZE];
	uint64_t uptime_ms; /* suspension included */
	uint64_t date_ms;   /* 0 unless a time server or the hardware clock agrees with it */
};

struct file_age {
	uint64_t ms;
	char boot_id[BOOT_ID_SIZE]; /* with the uptime, when it had that age; "" if it is unknown */
	uint64_t uptime_ms;
	uint64_t born_ms; /* by a trusted date; or 0 */
	bool rebooted;	  /* since the file was made */
};

struct clock_reading file_age_read_clocks(void);

/* For a file that is @ms old @now. */
struct file_age file_age_begin(const struct clock_reading *now, uint64_t ms);

/*
 * Brings @age up to @now. An unknown age is taken from the file's mtime, @modified. Returns whether
 * to store it, because a reboot would otherwise take more than @tolerance_ms off it.
 */
bool file_age_advance(struct file_age *age, int64_t modified, const struct clock_reading *now,
		      uint64_t tolerance_ms);

/* Decoding gives an unknown age for NULL, or for an object that is damaged. */
json_t *file_age_encode(const struct file_age *age);
struct file_age file_age_decode(const json_t *object);

#endif
