/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/json-values.h"

#include <inttypes.h>

#include "base/jsonx.h"
#include "query/moment.h"

json_t *json_of_line(struct line line)
{
	char *copy = strndup(line.start, (size_t)line.length);
	json_t *text = copy ? jsonx_text(copy) : NULL;

	free(copy);
	return text;
}

json_t *json_of_address(uint64_t address)
{
	return json_sprintf("0x%" PRIx64, address);
}

json_t *json_of_symbol(const struct trace_set *set, uint64_t address)
{
	struct line name = trace_set_symbol(set, address);

	return name.start ? json_of_line(name) : json_of_address(address);
}

json_t *json_of_time(const struct header *header, uint64_t time)
{
	return json_integer((json_int_t)header_shown_time(header, time));
}

json_t *json_of_bound(const struct header *header, uint64_t time)
{
	return is_open_end(time) ? json_null() : json_of_time(header, time);
}

json_t *json_of_date(const struct wall_clock *clock, uint64_t time)
{
	return clock->count ? json_string(date_utc(wall_clock_date(clock, time)).text) :
			      json_null();
}

struct time_text json_date_local(const char *date, bool with_zone)
{
	struct moment moment;

	moment_parse(date, &moment, IGNORE_ERROR);
	return date_local(moment.whole * NANOSECONDS + moment.fraction, with_zone);
}

json_t *json_of_cpu(const struct header *header, uint32_t stream)
{
	return stream == EVERY_STREAM ? json_null() : json_integer(stream % header->cpu_count);
}
