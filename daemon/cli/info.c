/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "cli.h"
#include "cli/info-coverage.h"
#include "cli/info-story.h"
#include "info-json.h"
#include "inspect.h"
#include "print.h"

/* From a slice without events to the busiest one. */
static const char levels[] = " .:-=+*#";

static const char *or_unknown(const json_t *info, const char *key)
{
	return *field_text(info, key) ? field_text(info, key) : "unknown";
}

static void print_span(const char *title, uint64_t from, uint64_t to, bool in_nanoseconds,
		       const char *remark)
{
	if (in_nanoseconds)
		print_line(stdout, "%-9s %.6f s, from %" PRIu64 ".%06" PRIu64 "%s", title,
			   (double)(to - from) / NANOSECONDS, from / NANOSECONDS,
			   from % NANOSECONDS / 1000, remark);
	else
		print_line(stdout, "%-9s %" PRIu64 " ticks, from %" PRIu64 "%s", title, to - from,
			   from, remark);
}

static void print_spans(const struct survey *survey, const json_t *info)
{
	bool in_nanoseconds = header_counts_nanoseconds(&survey->trace.header);
	uint64_t first = field_number(info, "first_time"), last = field_number(info, "last_time");
	uint64_t complete = field_number(info, "complete_from");

	if (*field_text(info, "first_date"))
		print_line(stdout, "Time      %s to %s",
			   print_date(field_text(info, "first_date")).text,
			   print_date(field_text(info, "last_date")).text);
	print_span("Span", first, last, in_nanoseconds, "");
	if (complete != first)
		print_span("All CPUs", complete, last, in_nanoseconds,
			   "; before that, some were overwritten (~)");
}

static void print_overview(const struct survey *survey, const json_t *info)
{
	bool compressed = survey->trace.header.storage.compression != COMPRESSION_NONE;

	print_line(stdout, "File      %s, %s", field_text(info, "file"),
		   units_size(field_number(info, "bytes")).text);
	print_line(stdout,
		   "Format    version %" PRIu64 " %s%s%s, %s-endian, %" PRIu64
		   "-bit kernel, %s pages",
		   field_number(info, "version"), field_text(info, "form"),
		   compressed ? " with " : "", compressed ? field_text(info, "compression") : "",
		   field_text(info, "byte_order"), 8 * field_number(info, "kernel_long_size"),
		   units_size(field_number(info, "page_size")).text);
	print_line(stdout, "Host      %s", or_unknown(info, "host"));
	print_line(stdout, "Kernel    %s %s", or_unknown(info, "kernel"),
		   field_text(info, "machine"));
	print_line(stdout, "Recorder  %s", or_unknown(info, "recorder"));
	story_print_trigger(info);
	if (*field_text(info, "remark"))
		print_line(stdout, "Remark    %s", field_text(info, "remark"));
	if (strcmp(field_text(info, "form"), "latency") == 0) {
		puts("\nA latency trace is text; `flyrec report` prints it.");
		return;
	}

	print_line(stdout, "Clock     %s", or_unknown(info, "clock"));
	if (field_number(info, "events"))
		print_spans(survey, info);
	print_line(stdout, "Events    %" PRIu64 ", and %s%" PRIu64 " lost",
		   field_number(info, "events"), field_flag(info, "lost_exact") ? "" : "at least ",
		   field_number(info, "lost"));
	info_print_coverage(survey);
}

static void print_strips(const struct survey *survey)
{
	const struct header *header = &survey->trace.header;
	const char *buffer = "";
	uint64_t peak = 1;

	for (uint32_t i = 0; i < header->stream_count; i++)
		for (size_t slice = 0; slice < SURVEY_SLICES; slice++)
			peak = MAX(peak, survey->streams[i].slices[slice]);

	printf("\n%4s %11s %9s  Activity over time; ! where events were lost\n", "CPU", "Events",
	       "Lost");
	for (uint32_t i = 0; i < header->stream_count; i++) {
		const struct survey_stream *stream = &survey->streams[i];
		char strip[SURVEY_SLICES + 1] = "";

		if (!stream->events && !stream->lost && !stream->wrapped)
			continue;
		if (strcmp(buffer, header_buffer_name(header, i)) != 0) {
			buffer = header_buffer_name(header, i);
			print_line(stdout, "Buffer %s", buffer);
		}

		for (size_t slice = 0; slice < SURVEY_SLICES; slice++) {
			strip[slice] = levels[round_up(stream->slices[slice] * (strlen(levels) - 1),
						       peak) /
					      peak];
			if (slice < stream->overwritten_slices)
				strip[slice] = '~';
			if (stream->lossy_slices >> slice & 1)
				strip[slice] = '!';
		}
		printf("%4" PRIu32 " %11" PRIu64 " %9" PRIu64 "  |%s|\n", i % header->cpu_count,
		       stream->events, stream->lost, strip);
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

static void print_info(const struct survey *survey, const json_t *info)
{
	print_overview(survey, info);
	if (!survey->events)
		return;

	print_strips(survey);
	story_print_waits(info);
	print_busiest("Busiest events", json_object_get(info, "busiest_events"), survey->events);
	print_busiest("Busiest tasks", json_object_get(info, "busiest_tasks"), survey->events);
}

static void warn_of_faults(const struct survey *survey)
{
	if (survey->trailing_bytes)
		print_line(stderr,
			   "flyrec: warning: %" PRIu64 " trailing bytes, from offset %" PRIu64
			   ", are no part of the trace and were not counted",
			   survey->trailing_bytes, survey->trace.size - survey->trailing_bytes);
	if (survey->fault_count > (survey->trailing_bytes ? 1U : 0U))
		print_line(stderr,
			   "flyrec: warning: the file has faults, so these counts may be short; "
			   "`flyrec verify` names them");
}

int command_info(struct invocation *invocation, struct error *error)
{
	const char *path = invocation->words[0];
	CLEANUP(survey_clear) struct survey survey;
	json_auto_t *info = NULL;

	if (inspect_file(path, &survey, error) < 0)
		return STATUS_FAILED;
	info = info_describe(&survey, path);
	if (!info) {
		error_no_memory(error);
		return STATUS_FAILED;
	}

	story_describe(path, info);
	if (invocation->json)
		print_json(info);
	else
		print_info(&survey, info);
	warn_of_faults(&survey);
	return STATUS_DONE;
}
