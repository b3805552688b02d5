/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/info-coverage.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/cpus.h"
#include "base/jsonx.h"
#include "cli/print.h"
#include "convert/moment.h"
#include "format/task-history.h"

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

static bool is_open_end(uint64_t time)
{
	return time == BEFORE_THE_FILE || time == UNTIL_THE_END;
}

static json_t *describe_time(const struct header *header, uint64_t time)
{
	return is_open_end(time) ? json_null() :
				   json_integer((json_int_t)header_shown_time(header, time));
}

static json_t *describe_line(struct line line)
{
	return jsonx_text_or_null(text_printf("%.*s", line.length, line.start).text);
}

static const char *buffer_of_hole(const struct header *header, const struct hole *hole)
{
	return hole->stream == EVERY_STREAM ? "" : header_buffer_name(header, hole->stream);
}

static json_t *describe_hole(const struct header *header, const struct hole *hole)
{
	bool everywhere = hole->stream == EVERY_STREAM;

	/* clang-format off */
	return json_pack("{s:o, s:o, s:o, s:o, s:s, s:o}",
			 "buffer", jsonx_text(buffer_of_hole(header, hole)),
			 "cpu", everywhere ? json_null() : json_integer(hole->stream % header->cpu_count),
			 "from", describe_time(header, hole->from),
			 "to", describe_time(header, hole->to),
			 "cause", hole_cause_name(hole->cause),
			 "events", hole->events > INT64_MAX ? json_null() :
				json_integer((json_int_t)hole->events));
	/* clang-format on */
}

static const char *buffer_of_item(const struct header *header, const struct scope_item *item)
{
	return item->buffer && item->buffer <= header->buffers.count ?
		       header->buffers.items[item->buffer - 1] :
		       "";
}

static json_t *describe_item(const struct survey *survey, const struct scope_item *item)
{
	const struct header *header = &survey->trace.header;
	uint64_t end = survey->coverage.end;

	/* clang-format off */
	return json_pack("{s:o, s:o, s:o, s:s, s:o, s:o}",
			 "buffer", jsonx_text(buffer_of_item(header, item)),
			 "from", describe_time(header, item->from),
			 "to", describe_time(header, end ? MIN(item->to, end) : item->to),
			 "kind", scope_kind_name(item->kind),
			 "value", jsonx_text(item->value),
			 "filter", jsonx_text_or_null(item->filter));
	/* clang-format on */
}

static json_t *describe_tasks(const struct survey *survey)
{
	const struct header *header = &survey->trace.header;
	struct task_history *history = task_history_new(buffer_text(&header->task_history.text));
	json_t *tasks = history ? json_array() : NULL;
	struct task_identity task;

	for (size_t position = 0; tasks && task_history_next(history, &position, &task);) {
		if (!counts_get(&survey->events_by_pid, task.pid))
			continue;
		/* clang-format off */
		tasks = jsonx_append(tasks, json_pack("{s:i, s:o, s:o, s:o, s:o}",
			"pid", (int)task.pid,
			"from", describe_time(header, task.from),
			"name", describe_line(task.name),
			"process", task.process ? json_integer(task.process) : json_null(),
			"cgroup", describe_line(task.cgroup)));
		/* clang-format on */
	}
	task_history_free(history);
	return tasks;
}

json_t *info_describe_coverage(const struct survey *survey)
{
	const struct coverage *coverage = &survey->coverage;
	json_t *holes = json_array(), *scope = json_array();

	for (size_t i = 0; i < coverage->hole_count; i++)
		holes = jsonx_append(holes,
				     describe_hole(&survey->trace.header, &coverage->holes[i]));
	for (size_t i = 0; i < coverage->scope_count; i++)
		scope = jsonx_append(scope, describe_item(survey, &coverage->scope[i]));
	return json_pack("{s:o, s:o, s:o}", "holes", holes, "scope", scope, "tasks",
			 describe_tasks(survey));
}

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
	const char *buffer = buffer_of_item(header, item);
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
	const char *buffer = buffer_of_hole(header, hole);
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
