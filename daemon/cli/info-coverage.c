/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/info-coverage.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/cpus.h"
#include "base/text.h"
#include "cli/print.h"
#include "convert/moment.h"

#define PRINTED_LINES 10

static const char *const explanations[HOLE_CAUSES] = {
	[HOLE_UNKNOWN] = "the file does not say where or why",
	[HOLE_CRASH] = "the recorder died",
	[HOLE_UNWRITTEN] = "the file could take no more",
	[HOLE_LINK] = "the stream broke off",
	[HOLE_ERASED] = "another program interfered",
	[HOLE_PAUSED] = "tracing was paused",
	[HOLE_STOPPED] = "the session was not running",
	[HOLE_OVERWRITTEN] = "older than the window",
	[HOLE_OVERRUN] = "the ring was full",
};

static struct formatted interval_text(const struct header *header, uint64_t from, uint64_t to)
{
	if (is_open_end(from) && is_open_end(to))
		return text_printf("at any time");
	if (is_open_end(from))
		return text_printf("until %s", time_shown(header, to).text);
	if (is_open_end(to))
		return text_printf("from %s", time_shown(header, from).text);
	return text_printf("%s to %s", time_shown(header, from).text, time_shown(header, to).text);
}

static bool limits_scope(const struct header *header, const struct scope_item *item)
{
	struct cpus cpus;

	if (item->kind != SCOPE_CPUS || !cpus_parse_list(item->value, &cpus))
		return item->kind != SCOPE_EVENT && item->kind != SCOPE_TRACER;

	for (uint32_t cpu = 0; cpu < header->cpu_count; cpu++)
		if (!cpus_has(&cpus, cpu))
			return true;
	return false;
}

static void print_limit(const struct survey *survey, const struct scope_item *item)
{
	static const char *const phrases[SCOPE_KINDS] = { [SCOPE_CPUS] = "only CPUs",
							  [SCOPE_TASKS] = "only tasks",
							  [SCOPE_CGROUP] = "only the cgroup",
							  [SCOPE_NOT_TASKS] = "without" };
	const struct header *header = &survey->trace.header;
	const char *buffer = header_name_of_buffer(header, item->buffer);
	uint64_t from = item->from > survey->first_time ? item->from : BEFORE_THE_FILE;
	bool always = is_open_end(from) && is_open_end(item->to);

	print_line(stdout, "Scope     %s%s%s %.200s%s%s%s%s", buffer, *buffer ? ": " : "",
		   phrases[item->kind], item->value,
		   !*item->filter		 ? "" :
		   item->kind == SCOPE_NOT_TASKS ? ", in " :
						   ", ",
		   item->filter, always ? "" : ", ",
		   always ? "" : interval_text(header, from, item->to).text);
}

static void print_hole(const struct header *header, const struct hole *hole)
{
	const char *buffer = header_buffer_name(header, hole->stream);
	struct formatted place = { "all CPUs" }, count = { "" };

	if (hole->stream != EVERY_STREAM)
		place = text_printf("CPU %" PRIu32 "%s%s", hole->stream % header->cpu_count,
				    *buffer ? " of " : "", buffer);
	if (hole->events != UNCOUNTED)
		count = text_printf(", %" PRIu64 " events", hole->events);
	print_line(stdout, "Hole      %s, %s%s: %s", place.text,
		   interval_text(header, hole->from, hole->to).text, count.text,
		   explanations[hole->cause]);
}

/* The strips show where a window begins. */
void info_print_coverage(const struct survey *survey)
{
	const struct coverage *coverage = &survey->coverage;
	size_t limits = 0, holes = 0;

	for (size_t i = 0; i < coverage->scope_count; i++)
		if (limits_scope(&survey->trace.header, &coverage->scope[i]) &&
		    limits++ < PRINTED_LINES)
			print_limit(survey, &coverage->scope[i]);
	for (size_t i = 0; i < coverage->hole_count; i++)
		if (coverage->holes[i].cause != HOLE_OVERWRITTEN && holes++ < PRINTED_LINES)
			print_hole(&survey->trace.header, &coverage->holes[i]);

	if (MAX(limits, holes) > PRINTED_LINES)
		print_line(stdout, "          and %" PRIu64 " more; --json has them all",
			   subtract_or_zero(limits, PRINTED_LINES) +
				   subtract_or_zero(holes, PRINTED_LINES));
}
