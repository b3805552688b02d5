/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analyze/graph.h"
#include "render/printer.h"
#include "render/user-frames.h"

#define TASK_WIDTH 16
#define NAME_WIDTH 20
#define DURATION_WIDTH 7
#define SECONDS_WIDTH 5
#define TICKS_WIDTH 12

struct report {
	const struct render_job *job;
	const struct trace_set *set;
	const struct header *header;
	struct printer *printer;
	const struct report_style *style;
	struct graph graph;
	bool counts_nanoseconds;
	int buffer_width;      /* of the longest name; 0 if there is only the main buffer */
	uint32_t named_stream; /* whose buffer the last line has named for the next, plus 1 */
	uint64_t covered_from; /* when the last CPU that has wrapped begins */
	struct buffer line;
	uint64_t second; /* since 1970, that @clock shows */
	struct time_text clock;
};

static void add_spaces(struct buffer *line, size_t width, size_t used)
{
	buffer_fill(line, ' ', (size_t)subtract_or_zero(width, used));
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
	buffer_fill(line, fill, (size_t)subtract_or_zero(width, length));
	buffer_add(line, start, length);
	return length;
}

/* As in trace-cmd's, a loss and the event after it have the buffer's name only once. */
static void add_buffer_name(struct report *report, const struct item *item)
{
	const char *name = header_buffer_name(report->header, item->stream);
	bool is_named = report->named_stream == item->stream + 1 && !item_is_hole(item);

	report->named_stream = item_is_hole(item) ? item->stream + 1 : 0;
	if (!report->buffer_width || is_named)
		return;

	add_spaces(&report->line, (size_t)report->buffer_width, strlen(name));
	buffer_add_text(&report->line, name);
	buffer_add_text(&report->line, *name ? ": " : "  ");
}

/* It begins with a blank, and is right-aligned in @width digits before the point. */
static void add_time(struct report *report, uint64_t time, size_t width)
{
	const struct header *header = report->header;
	bool dated = report->style->time_of_day, exact = report->style->nanoseconds;
	struct buffer *line = &report->line;

	time = dated ? wall_clock_date(&header->wall_clock, time) : header_shown_time(header, time);
	if (!report->counts_nanoseconds) {
		buffer_add_text(line, width ? "" : " ");
		add_number(line, time, width ? TICKS_WIDTH : 0, ' ');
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
		add_number(line, time / NANOSECONDS, width, ' ');
	buffer_add_text(line, ".");
	add_number(line, time % NANOSECONDS / (exact ? 1 : 1000), exact ? 9 : 6, '0');
}

static void add_end_of_hole(struct report *report, const char *before, uint64_t time,
			    const char *if_open)
{
	buffer_add_text(&report->line, before);
	if (is_open_end(time))
		buffer_add_text(&report->line, if_open);
	else
		add_time(report, time, 0);
}

/* Nearly every dump begins at another time on each CPU, which is worth only one warning. */
static void add_hole(struct report *report, const struct item *item)
{
	const struct hole *hole = &item->hole;
	uint32_t cpu = hole->stream % report->header->cpu_count;

	if (hole->cause == HOLE_OVERWRITTEN && !hole_is_loss(hole)) {
		report->covered_from =
			MAX(report->covered_from, render_time_of_hole(report->set, hole));
		return;
	}

	add_buffer_name(report, item);
	if (hole->stream == EVERY_STREAM) {
		add_end_of_hole(report, "CPU:all [NOT RECORDED from", hole->from, " the start");
		add_end_of_hole(report, " to", hole->to, " the end");
		buffer_printf(&report->line, ": %s]\n", hole_cause_text(hole->cause));
	} else if (hole->events != UNCOUNTED) {
		buffer_printf(&report->line, "CPU:%" PRIu32 " [%" PRIu64 " EVENTS DROPPED]\n", cpu,
			      hole->events);
	} else {
		buffer_printf(&report->line, "CPU:%" PRIu32 " [EVENTS DROPPED]\n", cpu);
	}
}

static void add_heading(struct report *report, const struct trace_event *event)
{
	const struct event_type *type = trace_set_type(report->set, event->id);
	const char *task = printer_task_name(report->printer, event);
	const char *name = type ? type->name : "unknown";
	struct buffer *line = &report->line;

	add_spaces(line, TASK_WIDTH, strlen(task));
	buffer_add_text(line, task);
	buffer_add_text(line, event->pid < 0 ? "--" : "-");
	add_spaces(line, 5 - (event->pid < 0),
		   add_number(line, (uint64_t)llabs(event->pid), 0, ' '));
	buffer_add_text(line, " [");
	add_number(line, event->cpu, 3, '0');
	buffer_add_text(line, "]");
	add_time(report, event->time, SECONDS_WIDTH);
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
static bool take_return(struct report *report, int32_t pid, struct graph_call *call)
{
	const struct trace_event *next = cursor_peek(report->job->cursor);
	struct graph_call after;

	if (!next || next->pid != pid || !graph_read(&report->graph, next, &after) ||
	    !after.returns || after.function != call->function)
		return false;

	call->duration = after.duration;
	cursor_skip(report->job->cursor);
	return true;
}

static void add_call(struct report *report, int32_t pid, struct graph_call call)
{
	bool is_leaf = !call.returns && take_return(report, pid, &call);
	struct buffer *line = &report->line;
	struct line name;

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

	name = trace_set_symbol(report->set, call.function);
	if (name.start)
		buffer_add(line, name.start, (size_t)name.length);
	else
		buffer_printf(line, "%" PRIx64, call.function);
	buffer_add_text(line, is_leaf ? "();" : "() {");
}

static void add_user_stack(struct report *report, const struct named_stack *stack)
{
	buffer_add_text(&report->line, "<user stack trace>");
	for (size_t i = 0; i < stack->count; i++) {
		buffer_add_text(&report->line, "\n=> ");
		user_frame_describe(stack->frames[i], &report->line);
	}
}

static void add_event(struct report *report, const struct item *item)
{
	const struct trace_event *event = &item->event;
	struct named_stack stack;
	struct graph_call call;

	add_buffer_name(report, item);
	add_heading(report, event);
	if (!report->style->raw && graph_read(&report->graph, event, &call)) {
		add_call(report, event->pid, call);
	} else if (!report->style->raw &&
		   user_frames_of_event(report->job->symbolizer, report->set, event, &stack)) {
		add_user_stack(report, &stack);
	} else {
		struct line fields = printer_print(report->printer, event, report->style->raw);

		buffer_add(&report->line, fields.start, (size_t)fields.length);
	}
	buffer_add_text(&report->line, "\n");
}

static int flush(struct report *report, struct error *error)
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

	if (fwrite(buffer_text(line), 1, line->size, report->job->out) < line->size)
		return error_errno(error, "cannot write the report");
	buffer_truncate(line, 0);
	return 0;
}

static int write_events(struct report *report, struct error *error)
{
	const struct header *header = report->header;
	const struct item *item;
	int found;

	for (size_t i = 0; i < header->buffers.count; i++)
		report->buffer_width =
			MAX(report->buffer_width, (int)strlen(header->buffers.items[i]));
	graph_init(&report->graph, report->set);

	while ((found = cursor_next(report->job->cursor, &item, error)) > 0) {
		if (item->kind == ITEM_EVENT)
			add_event(report, item);
		else if (item->kind == ITEM_HOLE_ENDS)
			add_hole(report, item);
		if (report->line.size >= 32 * KIB && flush(report, error) < 0)
			return -1;
	}

	if (report->covered_from)
		sources_warn(report->job->sources, "before %s, some CPUs' events were overwritten",
			     time_shown(header, report->covered_from).text);
	return flush(report, found < 0 ? IGNORE_ERROR : error) < 0 ? -1 : found;
}

static int write_text(struct report *report, struct error *error)
{
	if (page_reader_read_text(&trace_set_files(report->set, NULL)[0]->trace, &report->line,
				  error) < 0)
		return -1;

	buffer_add_text(&report->line, "\n");
	return flush(report, error);
}

int report_write(const struct render_job *job, const struct report_style *style,
		 struct error *error)
{
	const struct trace_set *set = cursor_set(job->cursor);
	const struct header *header = trace_set_header(set);
	struct report report = { job, set, header, .style = style,
				 .counts_nanoseconds = header_counts_nanoseconds(header) };
	int result;

	if (style->time_of_day && !header->wall_clock.count)
		return error_set(error, "%s does not know the time of day",
				 trace_set_files(set, NULL)[0]->name);

	report.printer = printer_new(set, true, error);
	if (!report.printer)
		return -1;

	buffer_printf(&report.line, "cpus=%" PRIu32 "\n", header->cpu_count);
	result = (header->latency ? write_text : write_events)(&report, error);
	printer_warn(report.printer, job->sources);
	printer_free(report.printer);
	buffer_clear(&report.line);
	return result;
}
