/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Times written out for people. Dates are nanoseconds since 1970. */
#ifndef FLYREC_READ_TIME_TEXT_H
#define FLYREC_READ_TIME_TEXT_H

#include "format/header.h"

struct time_text {
	char text[48];
};

/* "2026-12-26 12:00:05.250000", in local time. With @zone, "+0100" follows. */
struct time_text date_local(uint64_t date, bool zone);
/* "2026-12-26T11:00:05.250000000Z" */
struct time_text date_utc(uint64_t date);
/* The timestamp of @time, a header_common_time(), as a report prints it. */
struct time_text time_shown(const struct header *header, uint64_t time);

#endif
