/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/stall-words.h"

#include <inttypes.h>

#include "format/disk-names.h"

/* Of the tasks between the victim and the chain's end. */
#define MOST_NAMED_LINKS 3

struct units_text words_of_duration(uint64_t nanoseconds)
{
	double milliseconds = (double)nanoseconds / MILLISECOND;
	struct units_text out;

	if (milliseconds < 0.9995)
		text_format(out.text, sizeof(out.text), "%.*f us",
			    nanoseconds && nanoseconds < 1000, milliseconds * 1000);
	else if (milliseconds < 9999.5)
		text_format(out.text, sizeof(out.text), "%.*f ms", milliseconds < 9.95,
			    milliseconds);
	else
		text_format(out.text, sizeof(out.text), "%.1f s", milliseconds / 1000);
	return out;
}

void words_of_task(const struct schedule *schedule, int32_t pid, uint64_t time, struct buffer *out)
{
	buffer_printf(out, "%s-%" PRId32, schedule_task_name(schedule, pid, time), pid);
}

static void add_details(const struct blame *blame, struct buffer *out)
{
	const char *remark = blame->stack ? blame->stack->remark : NULL;

	buffer_printf(out, "%s%s", remark ? remark : "",
		      remark && blame->load.requests ? ", " : "");
	if (blame->load.requests == 1)
		buffer_printf(out, "a request of %s", words_of_duration(blame->load.slowest).text);
	else if (blame->load.requests)
		buffer_printf(out, "%" PRIu64 " requests, the slowest %s", blame->load.requests,
			      words_of_duration(blame->load.slowest).text);
}

/* Adds nothing if @blame lacks that. */
static void add_value(const struct schedule *schedule, const struct blame *blame, const char *name,
		      struct buffer *out)
{
	const char *call = blame->stack ? blame->stack->system_call : "";
	const char *function = blame->stack ? blame->stack->function : "";

	if (text_starts_with(name, "{cpu}") && blame->cpu != NO_CPU)
		buffer_printf(out, "%" PRIu32, blame->cpu);
	else if (blame->culprit &&
		 (text_starts_with(name, "{culprit}") ||
		  (text_starts_with(name, "{other}") && blame->culprit != blame->pid)))
		words_of_task(schedule, blame->culprit, blame->time, out);
	else if (text_starts_with(name, "{label}") && blame->label)
		buffer_add_text(out, blame->label);
	else if (text_starts_with(name, "{call}") || (text_starts_with(name, "{place}") && *call))
		buffer_add_text(out, call);
	else if (text_starts_with(name, "{function}") || text_starts_with(name, "{place}"))
		buffer_add_text(out, function);
	else if (text_starts_with(name, "{details}"))
		add_details(blame, out);
	else if (text_starts_with(name, "{disk}"))
		disk_names_find(trace_set_header(schedule_set(schedule))->disks, blame->load.device,
				out);
}

/* A phrase has values in braces. What stands in brackets is left out if one of its values is
 * missing. */
void words_of_blame(const struct schedule *schedule, const struct blame *blame, struct buffer *out)
{
	size_t optional_from = 0;
	bool is_whole = true;

	for (const char *at = cause_rows[blame->cause].phrase; *at; at++) {
		size_t before = out->size;

		if (*at == '[') {
			optional_from = out->size;
			is_whole = true;
		} else if (*at == ']') {
			buffer_truncate(out, is_whole ? out->size : optional_from);
		} else if (*at == '{') {
			add_value(schedule, blame, at, out);
			is_whole &= out->size > before;
			at += strcspn(at, "}");
		} else {
			buffer_add(out, at, 1);
		}
	}
}

static void add_start(const struct header *header, uint64_t time, struct buffer *out)
{
	if (header->wall_clock.count)
		buffer_printf(out, "%.12s",
			      date_local(wall_clock_date(&header->wall_clock, time), false).text +
				      strlen("2026-12-26 "));
	else
		buffer_add_text(out, time_shown(header, time).text);
}

static void add_chain(const struct schedule *schedule, const struct stall_part *part,
		      struct buffer *out)
{
	size_t between = part->chain_length - 2;

	buffer_add_text(out, between ? ", waiting through " : ", waiting");
	if (between > MOST_NAMED_LINKS)
		buffer_printf(out, "%zu other tasks", between);
	for (size_t i = 1; i <= between && between <= MOST_NAMED_LINKS; i++) {
		buffer_add_text(out, i == 1 ? "" : i == between ? " and " : ", ");
		words_of_task(schedule, part->chain[i], part->blame.time, out);
	}
	buffer_add_text(out, " for ");
	words_of_task(schedule, part->blame.pid, part->blame.time, out);
	buffer_add_text(out, ", which was ");
}

static uint64_t time_of_cause(const struct stall *stall, enum cause cause)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < stall->part_count; i++)
		sum += stall->parts[i].blame.cause == cause ? stall->parts[i].blame.duration : 0;
	return sum;
}

/* The culprit may be only the first among equals. */
static void add_accomplices(const struct stall *stall, struct buffer *out)
{
	const struct blame *verdict = &stall->verdict->blame;
	uint64_t own = 0;

	for (const struct stall_part *part = stall->parts; part < stall->parts + stall->part_count;
	     part++)
		if (part->blame.cause == verdict->cause && part->blame.culprit == verdict->culprit)
			own += part->blame.duration;
	if (2 * own < time_of_cause(stall, verdict->cause))
		buffer_add_text(out, ", among others");
}

void words_of_stall(const struct schedule *schedule, const struct stall *stall, struct buffer *out)
{
	const struct blame *blame = &stall->verdict->blame;
	double share =
		(double)time_of_cause(stall, blame->cause) / (double)interval_length(stall->time);

	words_of_task(schedule, stall->pid, stall->time.start, out);
	buffer_printf(out, " stalled for %s%s from ", stall->is_open ? "at least " : "",
		      words_of_duration(interval_length(stall->time)).text);
	add_start(trace_set_header(schedule_set(schedule)), stall->time.start, out);

	if (stall->verdict->chain_length > 1)
		add_chain(schedule, stall->verdict, out);
	else
		buffer_add_text(out, ": it was ");
	buffer_add_text(out, blame->is_inferred ? "probably " : "");
	words_of_blame(schedule, blame, out);
	add_accomplices(stall, out);
	if (share < 0.75)
		buffer_printf(out, ", for %.0f %% of that time", 100 * share);
	buffer_add_text(out, blame->cause == CAUSE_UNKNOWN ? "; the cause is unknown." : ".");
}
