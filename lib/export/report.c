/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "convert/graph.h"

#define TASK_WIDTH 16
#define NAME_WIDTH 20
#define DURATION_WIDTH 7

struct report {
	struct excerpt *excerpt;
	const struct report_style *style;
	struct graph graph;
	bool counts_nanoseconds;
	int buffer_width; /* of the longest name; 0 if there is only the main buffer */
	struct buffer line;
	uint64_t second; /* since 1970, that @clock shows */
	struct time_text clock;
};

static void add_spaces(struct buffer *line, size_t width, size_t used)
{
	buffer_fill(line, ' ', subtract_or_zero(width, used));
}

/* printf() would take a third of a report's time. Returns the number of digits. */
static size_t add_number(struct buffer *line, uint64_t number, size_t width, char fill)
{
	char digits[20], *end = digits + sizeof(digits), *start = end;
	size_t length;

	do
		*--start = (char)('0' + number % 10);
	while (number /= 10);

	length = (size_t)(end - start);
	buffer_fill(line, fill, subtract_or_zero(width, length));
	buffer_add(line, start, length);
	return length;
}

static void add_buffer_name(struct report *report, const struct trace_event *event)
{
	const char *name = header_buffer_name(&report->excerpt->header, event->stream);

	add_spaces(&report->line, (size_t)report->buffer_width, strlen(name));
	buffer_add_text(&report->line, name);
	buffer_add_text(&report->line, *name ? ": " : "  ");
}

static void add_loss(struct report *report, const struct trace_event *event)
{
	struct buffer *line = &report->line;

	buffer_add_text(line, "CPU:");
	add_number(line, excerpt_cpu(report->excerpt, event), 0, ' ');
	buffer_add_text(line, " [");
	if (event->loss.exact) {
		add_number(line, event->loss.count, 0, ' ');
		buffer_add_text(line, " ");
	}
	buffer_add_text(line, "EVENTS DROPPED]\n");
}

static void add_time(struct report *report, uint64_t time)
{
	const struct header *header = &report->excerpt->header;
	bool dated = report->style->time_of_day, exact = report->style->nanoseconds;
	struct buffer *line = &report->line;

	time = dated ? wall_clock_date(&header->wall_clock, time) : header_shown_time(header, time);
	if (!report->counts_nanoseconds) {
		add_number(line, time, 12, ' ');
		return;
	}

	time += exact ? 0 : 500;
	if (dated && (time / NANOSECONDS != report->second || !*report->clock.text)) {
		report->second = time / NANOSECONDS;
		report->clock = date_local(time, false);
	}

	buffer_add_text(line, " ");
	if (dated)
		buffer_add(line, report->clock.text, strcspn(report->clock.text, "."));
	else
		add_number(line, time / NANOSECONDS, 5, ' ');
	buffer_add_text(line, ".");
	add_number(line, time % NANOSECONDS / (exact ? 1 : 1000), exact ? 9 : 6, '0');
}

static void add_heading(struct report *report, const struct trace_event *event)
{
	const struct tep_event *type = decoder_type(report->excerpt->decoder, event->id);
	const char *task = decoder_task(report->excerpt->decoder, event->pid);
	const char *name = type ? type->name : "unknown";
	struct buffer *line = &report->line;

	add_spaces(line, TASK_WIDTH, strlen(task));
	buffer_add_text(line, task);
	buffer_add_text(line, event->pid < 0 ? "--" : "-");
	add_spaces(line, 5 - (event->pid < 0),
		   add_number(line, (uint64_t)llabs(event->pid), 0, ' '));
	buffer_add_text(line, " [");
	add_number(line, excerpt_cpu(report->excerpt, event), 3, '0');
	buffer_add_text(line, "]");
	add_time(report, event->time);
	buffer_add_text(line, ": ");
	buffer_add_text(line, name);
	buffer_add_text(line, ": ");
	add_spaces(line, NAME_WIDTH, strlen(name));
}

/* The kernel's marks for a call that took over 10 us, 100 us, 1 ms and 1 s. */
static void add_duration(struct buffer *line, uint64_t duration)
{
	static const uint64_t limits[] = { 10000, 100000, 1000000, NANOSECONDS };
	static const char *const marks[] = { "  ", "+ ", "! ", "# ", "$ " };
	size_t level = 0, length;

	while (level < ARRAY_SIZE(limits) && duration > limits[level])
		level++;
	buffer_add_text(line, marks[level]);

	length = add_number(line, duration / 1000, 0, ' ');
	if (length < DURATION_WIDTH) {
		buffer_add_text(line, ".");
		length += 1 + 3;
		add_number(line, duration % 1000, 3, '0');
	}
	buffer_add_text(line, " us ");
	add_spaces(line, DURATION_WIDTH, length);
}

/* A call that returns before anything else happens takes one line. */
static bool take_return(struct report *report, const struct trace_event *event,
			struct graph_call *call)
{
	const struct trace_event *next = excerpt_peek(report->excerpt);
	struct graph_call after;

	if (!next || next->pid != event->pid || !graph_read(&report->graph, next, &after) ||
	    !after.returns || after.function != call->function)
		return false;

	call->duration = after.duration;
	excerpt_skip(report->excerpt);
	return true;
}

static void add_call(struct report *report, const struct trace_event *event, struct graph_call call)
{
	bool is_leaf = !call.returns && take_return(report, event, &call);
	struct buffer *line = &report->line;
	const char *name;

	if (call.returns || is_leaf)
		add_duration(line, call.duration);
	else
		add_spaces(line, DURATION_WIDTH + 6, 0);
	buffer_add_text(line, "|  ");
	add_spaces(line, 2 * call.depth, 0);
	if (call.returns) {
		buffer_add_text(line, "}");
		return;
	}

	name = decoder_symbol(report->excerpt->decoder, call.function);
	buffer_add_text(line, name ? name : text_printf("%" PRIx64, call.function).text);
	buffer_add_text(line, is_leaf ? "();" : "() {");
}

static void add_event(struct report *report, const struct trace_event *event)
{
	struct graph_call call;

	if (report->buffer_width)
		add_buffer_name(report, event);
	if (event->loss.happened)
		add_loss(report, event);
	add_heading(report, event);

	if (!report->style->raw && graph_read(&report->graph, event, &call)) {
		add_call(report, event, call);
	} else {
		struct line fields =
			decoder_print(report->excerpt->decoder, event, report->style->raw);

		buffer_add(&report->line, fields.start, (size_t)fields.length);
	}
	buffer_add_text(&report->line, "\n");
}

static int flush(struct report *report, FILE *out, struct error *error)
{
	struct buffer *line = &report->line;

	if (line->failed)
		return error_no_memory(error);

	for (size_t at = 0; report->style->is_terminal && at < line->size; at++) {
		size_t end = at + strcspn(line->data + at, "\n\t");
		char separator = line->data[end];

		line->data[end] = '\0';
		text_make_printable(line->data + at);
		line->data[end] = separator;
		at = end;
	}

	if (fwrite(buffer_text(line), 1, line->size, out) < line->size)
		return error_errno(error, "cannot write the report");
	buffer_truncate(line, 0);
	return 0;
}

static int write_events(struct report *report, FILE *out, struct error *error)
{
	const struct header *header = &report->excerpt->header;
	const struct trace_event *event;
	int found;

	for (size_t i = 0; i < header->buffers.count; i++)
		report->buffer_width =
			MAX(report->buffer_width, (int)strlen(header->buffers.items[i]));
	graph_init(&report->graph, report->excerpt->decoder);

	while ((found = excerpt_next(report->excerpt, &event, error)) > 0) {
		add_event(report, event);
		if (report->line.size >= 32 * KIB && flush(report, out, error) < 0)
			return -1;
	}
	return flush(report, out, found < 0 ? IGNORE_ERROR : error) < 0 ? -1 : found;
}

int report_write(struct excerpt *excerpt, const struct report_style *style, FILE *out,
		 struct error *error)
{
	const struct header *header = &excerpt->header;
	struct report report = { excerpt, style,
				 .counts_nanoseconds = header_counts_nanoseconds(header) };
	int result;

	if (style->time_of_day && !header->wall_clock.count)
		return error_set(error, "%s does not know the time of day", excerpt->run.names[0]);

	buffer_add_text(&report.line, text_printf("cpus=%" PRIu32 "\n", header->cpu_count).text);
	if (!header->latency) {
		result = write_events(&report, out, error);
	} else if ((result = trace_read_text(excerpt->run.traces[0], &report.line, error)) == 0) {
		buffer_add_text(&report.line, "\n");
		result = flush(&report, out, error);
	}

	buffer_clear(&report.line);
	return result;
}
