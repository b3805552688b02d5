/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The values that several of the JSON outputs have. All return a new reference, or NULL. */
#ifndef FLYREC_RENDER_JSON_VALUES_H
#define FLYREC_RENDER_JSON_VALUES_H

#include <jansson.h>

#include "read/trace-set.h"

json_t *json_of_line(struct line line);
json_t *json_of_address(uint64_t address);
/* The function's name, or else the address. */
json_t *json_of_symbol(const struct trace_set *set, uint64_t address);

/* With the file's offsets added. */
json_t *json_of_time(const struct header *header, uint64_t time);
/* The same, but null for BEFORE_THE_FILE and UNTIL_THE_END. */
json_t *json_of_bound(const struct header *header, uint64_t time);
/* Null if the time of day is not known. */
json_t *json_of_date(const struct wall_clock *clock, uint64_t time);
/* The text of such a date, in local time. */
struct time_text json_date_local(const char *date, bool with_zone);
/* Null for a hole of all streams. */
json_t *json_of_cpu(const struct header *header, uint32_t stream);

#endif
