/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/info-text.h"

#include <inttypes.h>

#include "cli/print.h"
#include "render/summary-json.h"
#include "render/json-values.h"

/* Of the scope's limits, and of the holes. */
#define PRINTED_LINES 10

/* From a slice without events to the busiest one. */
static const char levels[] = " .:-=+*#";

static const char *or_unknown(const json_t *info, const char *key)
{
	return *field_text(info, key) ? field_text(info, key) : "unknown";
}

static struct formatted format_time(const json_t *object, const char *time_key,
				    const char *date_key)
{
	uint64_t microseconds = (field_number(object, time_key) + 500) / 1000;
	struct formatted stamp = text_printf("%" PRIu64 ".%06" PRIu64, microseconds / 1000000,
					     microseconds % 1000000);

	if (!*field_text(object, date_key))
		return stamp;
	return text_printf("%s (%s)", json_date_local(field_text(object, date_key), false).text,
			   stamp.text);
}

static void print_trigger(const json_t *info)
{
	const json_t *event = json_object_get(info, "trigger_event");

	if (*field_text(info, "trigger"))
		print_line(stdout, "Trigger   %s", field_text(info, "trigger"));
	if (field_number(info, "trigger_time"))
		print_line(stdout, "          at %s",
			   format_time(info, "trigger_time", "trigger_date").text);
	if (json_is_object(event))
		print_line(stdout, "          %s-%" PRIu64 " [%03" PRIu64 "] %s: %s",
			   field_text(event, "task"), field_number(event, "pid"),
			   field_number(event, "cpu"), field_text(event, "event"),
			   field_text(event, "text"));
	if (*field_text(info, "remark"))
		print_line(stdout, "Remark    %s", field_text(info, "remark"));
}

static void print_span(const struct header *header, const char *title, uint64_t from, uint64_t to,
		       const char *remark)
{
	uint64_t start = header_shown_time(header, from);

	if (header_counts_nanoseconds(header))
		print_line(stdout, "%-9s %.6f s, from %" PRIu64 ".%06" PRIu64 "%s", title,
			   (double)(to - from) / NANOSECONDS, start / NANOSECONDS,
			   start % NANOSECONDS / 1000, remark);
	else
		print_line(stdout, "%-9s %" PRIu64 " ticks, from %" PRIu64 "%s", title, to - from,
			   start, remark);
}

static void print_spans(const struct summary *summary, const json_t *info)
{
	const struct header *header = trace_set_header(summary->set);
	bool is_wrapped = false;

	for (uint32_t i = 0; i < header->stream_count; i++)
		is_wrapped |= summary->streams[i].wrapped;

	if (*field_text(info, "first_date"))
		print_line(stdout, "Time      %s to %s",
			   json_date_local(field_text(info, "first_date"), false).text,
			   json_date_local(field_text(info, "last_date"), false).text);
	print_span(header, "Span", summary->first_time, summary->last_time, "");
	if (summary->complete_from != summary->first_time ||
	    summary->complete_until != summary->last_time)
		print_span(header, "All CPUs", summary->complete_from, summary->complete_until,
			   is_wrapped ?
				   "; before that, some were overwritten (~)" :
				   "; outside that, some events are in the files before or after");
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

static void print_limit(const struct summary *summary, const struct scope_item *item)
{
	static const char *const phrases[SCOPE_KINDS] = { [SCOPE_CPUS] = "only CPUs",
							  [SCOPE_TASKS] = "only tasks",
							  [SCOPE_CGROUP] = "only the cgroup",
							  [SCOPE_NOT_TASKS] = "without" };
	const struct header *header = trace_set_header(summary->set);
	const char *buffer = header_name_of_buffer(header, item->buffer);
	uint64_t from = item->from > summary->first_time ? item->from : BEFORE_THE_FILE;
	uint64_t to = item->to < summary->last_time ? item->to : UNTIL_THE_END;
	bool always = is_open_end(from) && is_open_end(to);

	print_line(stdout, "Scope     %s%s%s %.200s%s%s%s%s", buffer, *buffer ? ": " : "",
		   phrases[item->kind],
		   strcmp(item->value, SCOPE_SOME) == 0 ? "that the source does not name" :
							  item->value,
		   !*item->filter		 ? "" :
		   item->kind == SCOPE_NOT_TASKS ? ", in " :
						   ", ",
		   item->filter, always ? "" : ", ",
		   always ? "" : interval_text(header, from, to).text);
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
		   hole_cause_text(hole->cause));
}

static void print_hidden_limits(const struct hidden_limits *hidden)
{
	if (hidden->of_tasks)
		puts("Scope     only some tasks, as the switches show");
	if (hidden->of_cpus)
		puts("Scope     only some CPUs, as the wakeups show");
	if (hidden->missing_switches)
		print_line(stdout,
			   "Hole      switches are missing in %" PRIu64
			   " place%s that the file does not mark",
			   hidden->missing_switches, plural(hidden->missing_switches));
}

/* The strips show where a window begins. */
static void print_coverage(const struct summary *summary)
{
	const struct header *header = trace_set_header(summary->set);
	const struct coverage *coverage = trace_set_coverage(summary->set);
	size_t limits = 0, holes = 0;

	for (size_t i = 0; i < coverage->scope_count; i++) {
		const struct scope_item *item = &coverage->scope[i];

		if (item->to >= trace_set_times(summary->set)->from &&
		    scope_item_limits(item, header->cpu_count) && limits++ < PRINTED_LINES)
			print_limit(summary, item);
	}
	print_hidden_limits(&summary->hidden_limits);

	for (size_t i = 0; i < summary->holes.hole_count; i++) {
		const struct hole *hole = &summary->holes.holes[i];

		if ((hole->from != BEFORE_THE_FILE ||
		     (hole->cause != HOLE_OVERWRITTEN && hole->cause != HOLE_WRAPPED)) &&
		    holes++ < PRINTED_LINES)
			print_hole(header, hole);
	}

	if (MAX(limits, holes) > PRINTED_LINES)
		print_line(stdout, "          and %" PRIu64 " more; --json has them all",
			   subtract_or_zero(limits, PRINTED_LINES) +
				   subtract_or_zero(holes, PRINTED_LINES));
}

static void print_waits(const char *title, const json_t *list)
{
	if (json_array_size(list))
		printf("\n%s%s\n", title,
		       field_flag(json_array_get(list, 0), "until_running") ?
			       ", until running again" :
			       "");

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *wait = json_array_get(list, i);
		const char *request = field_text(wait, "request");
		struct formatted length =
			text_printf("%s%.3f", field_flag(wait, "at_least") ? "at least " : "",
				    (double)field_number(wait, "duration_ns") / 1e6);

		print_line(stdout, "%19s ms  %s  %s-%" PRIu64 "%s%s", length.text,
			   format_time(wait, "time", "date").text, field_text(wait, "task"),
			   field_number(wait, "pid"), *request ? "  " : "", request);
	}
}

static void print_cpu_times(const struct summary *summary)
{
	const struct set_times *times = trace_set_times(summary->set);

	if (summary->cpu_times[0].amount)
		puts("\nMost CPU time, and its share of one CPU");
	for (const struct task_total *task = summary->cpu_times;
	     task < summary->cpu_times + SUMMARY_WAITS && task->amount; task++)
		print_line(stdout, "%19.3f ms %6.1f %%  %s-%" PRId32, (double)task->amount / 1e6,
			   100.0 * (double)task->amount /
				   (double)MAX(times->last - times->first, 1),
			   task->name, task->pid);
}

static void print_strip(const struct stream_summary *stream, uint32_t cpu, uint64_t peak)
{
	char strip[SUMMARY_SLICES + 1] = "";

	for (size_t slice = 0; slice < SUMMARY_SLICES; slice++) {
		strip[slice] =
			levels[round_up(stream->slices[slice] * (strlen(levels) - 1), peak) / peak];
		if (slice < stream->overwritten_slices)
			strip[slice] = '~';
		if (stream->lossy_slices >> slice & 1)
			strip[slice] = '!';
	}
	printf("%4" PRIu32 " %11" PRIu64 " %9" PRIu64 "  |%s|\n", cpu, stream->events, stream->lost,
	       strip);
}

static void print_strips(const struct summary *summary)
{
	const struct header *header = trace_set_header(summary->set);
	const char *buffer = "";
	uint64_t peak = 1;

	for (uint32_t i = 0; i < header->stream_count; i++)
		for (size_t slice = 0; slice < SUMMARY_SLICES; slice++)
			peak = MAX(peak, summary->streams[i].slices[slice]);

	printf("\n%4s %11s %9s  Activity over time; ! where events were lost\n", "CPU", "Events",
	       "Lost");
	for (uint32_t i = 0; i < header->stream_count; i++) {
		const struct stream_summary *stream = &summary->streams[i];

		if (!stream->events && !stream->lost && !stream->wrapped)
			continue;
		if (strcmp(buffer, header_buffer_name(header, i)) != 0) {
			buffer = header_buffer_name(header, i);
			print_line(stdout, "Buffer %s", buffer);
		}
		print_strip(stream, i % header->cpu_count, peak);
	}
}

static void print_busiest(const char *title, const json_t *list, uint64_t total)
{
	printf("\n%s\n", title);
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *entry = json_array_get(list, i);
		uint64_t events = field_number(entry, "events");
		char pid[32] = "";

		if (json_object_get(entry, "pid"))
			text_format(pid, sizeof(pid), "-%" PRIu64, field_number(entry, "pid"));
		print_line(stdout, "%16" PRIu64 " %7.1f %%  %s%s", events,
			   100.0 * (double)events / (double)total, field_text(entry, "name"), pid);
	}
}

static void print_events(const struct summary *summary, const json_t *info)
{
	if (summary->events)
		print_spans(summary, info);
	print_line(stdout, "Events    %" PRIu64 ", and %s%" PRIu64 " lost", summary->events,
		   field_flag(info, "lost_exact") ? "" : "at least ", field_number(info, "lost"));
	print_coverage(summary);
	if (!summary->events)
		return;

	for (const struct wait_list *list = wait_lists; list->key; list++)
		print_waits(list->title, json_object_get(info, list->key));
	print_cpu_times(summary);
	print_strips(summary);
	print_busiest("Busiest events", json_object_get(info, "busiest_events"), summary->events);
	print_busiest("Busiest tasks", json_object_get(info, "busiest_tasks"), summary->events);
}

static void print_files(const struct header *header, const json_t *info)
{
	size_t others = json_array_size(json_object_get(info, "files")) - 1;
	bool compressed = header->storage.compression != COMPRESSION_NONE;

	print_line(stdout, "Host      %s", or_unknown(info, "host"));
	print_line(stdout, "Kernel    %s %s", or_unknown(info, "kernel"),
		   field_text(info, "machine"));
	print_line(stdout, "Recorder  %s", or_unknown(info, "recorder"));
	if (!header->latency)
		print_line(stdout, "Clock     %s", or_unknown(info, "clock"));
	print_line(stdout, "File      %s%s, %s", field_text(info, "file"),
		   others ? text_printf(" and %zu more", others).text : "",
		   units_size(field_number(info, "bytes")).text);
	print_line(stdout,
		   "Format    version %" PRIu64 " %s%s%s, %s-endian, %" PRIu64
		   "-bit kernel, %s pages",
		   field_number(info, "version"), field_text(info, "form"),
		   compressed ? " with " : "", compressed ? field_text(info, "compression") : "",
		   field_text(info, "byte_order"), 8 * field_number(info, "kernel_long_size"),
		   units_size(field_number(info, "page_size")).text);
}

void info_print(const struct summary *summary, const json_t *info)
{
	const struct header *header = trace_set_header(summary->set);

	print_trigger(info);
	if (header->latency)
		puts("A latency trace is text; `flyrec report` prints it.");
	else
		print_events(summary, info);
	putchar('\n');
	print_files(header, info);
}
