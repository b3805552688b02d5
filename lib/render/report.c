/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analyze/graph.h"
#include "render/lines.h"
#include "render/user-frames.h"

#define TASK_WIDTH 16
#define NAME_WIDTH 20
#define DURATION_WIDTH 7
#define SECONDS_WIDTH 5
#define TICKS_WIDTH 12

/* The plugins learn tasks' names from these fields, for files that lack them. */
static const struct {
	const char *type;
	const char *pid;
} naming_events[] = { { "sched:sched_switch", "prev_pid" },
		      { "sched:sched_switch", "next_pid" },
		      { "sched:sched_wakeup", "pid" },
		      { "sched:sched_wakeup_new", "pid" } };

struct report {
	const struct render_job *job;
	const struct trace_set *set;
	const struct header *header;
	const struct report_style *style;
	struct graph graph;
	bool counts_nanoseconds;
	int buffer_width;      /* of the longest name; 0 if there is only the main buffer */
	uint32_t named_stream; /* whose buffer the last line has named for the next, plus 1 */
	uint64_t covered_from; /* when the last CPU that has wrapped begins */
	const struct event_type *naming[ARRAY_SIZE(naming_events)];
	const struct event_field *named_pids[ARRAY_SIZE(naming_events)];
	struct counts taught; /* the pids that such an event has shown to the plugins */
};

static void add_spaces(struct buffer *line, size_t width, size_t used)
{
	buffer_fill(line, ' ', (size_t)subtract_or_zero(width, used));
}

/* Returns the number of digits. */
static size_t add_number(struct buffer *line, uint64_t number)
{
	size_t before = line->size;

	buffer_add_number(line, number, 0, ' ');
	return line->size - before;
}

/* As in trace-cmd's, a loss and the event after it have the buffer's name only once. */
static void add_buffer_name(struct report *report, const struct item *item, struct buffer *line)
{
	bool is_named = report->named_stream == item->stream + 1 && !item_is_hole(item);
	const char *name;

	if (!report->buffer_width)
		return;

	report->named_stream = item_is_hole(item) ? item->stream + 1 : 0;
	if (is_named)
		return;

	name = header_buffer_name(report->header, item->stream);
	add_spaces(line, (size_t)report->buffer_width, strlen(name));
	buffer_add_text(line, name);
	buffer_add_text(line, *name ? ": " : "  ");
}

/* It begins with a blank, and is right-aligned in @width digits before the point. */
static void add_time(const struct report *report, struct scribe *scribe, uint64_t time,
		     size_t width, struct buffer *line)
{
	const struct header *header = report->header;
	bool dated = report->style->time_of_day, exact = report->style->nanoseconds;

	time = dated ? wall_clock_date(&header->wall_clock, time) : header_shown_time(header, time);
	if (!report->counts_nanoseconds) {
		buffer_add_text(line, width ? "" : " ");
		buffer_add_number(line, time, width ? TICKS_WIDTH : 0, ' ');
		return;
	}

	time += exact ? 0 : 500;
	if (dated && (time / NANOSECONDS != scribe->second || !*scribe->date.text)) {
		scribe->second = time / NANOSECONDS;
		scribe->date = date_local(time, false);
	}

	buffer_add_text(line, " ");
	if (dated)
		buffer_add(line, scribe->date.text, strcspn(scribe->date.text, "."));
	else
		buffer_add_number(line, time / NANOSECONDS, width, ' ');
	buffer_add_text(line, ".");
	buffer_add_number(line, time % NANOSECONDS / (exact ? 1 : 1000), exact ? 9 : 6, '0');
}

static void add_end_of_hole(const struct report *report, const char *before, uint64_t time,
			    const char *if_open, struct buffer *line)
{
	buffer_add_text(line, before);
	if (is_open_end(time))
		buffer_add_text(line, if_open);
	else
		add_time(report, &(struct scribe){ 0 }, time, 0, line);
}

/* Nearly every dump begins at another time on each CPU, which is worth only one warning. */
static void add_hole(struct report *report, const struct item *item, struct buffer *line)
{
	const struct hole *hole = &item->hole;
	uint32_t cpu = hole->stream % report->header->cpu_count;

	if (hole->cause == HOLE_OVERWRITTEN && !hole_is_loss(hole)) {
		report->covered_from =
			MAX(report->covered_from, render_time_of_hole(report->set, hole));
		return;
	}

	add_buffer_name(report, item, line);
	if (hole->stream == EVERY_STREAM) {
		add_end_of_hole(report, "CPU:all [NOT RECORDED from", hole->from, " the start",
				line);
		add_end_of_hole(report, " to", hole->to, " the end", line);
		buffer_printf(line, ": %s]\n", hole_cause_text(hole->cause));
	} else if (hole->events != UNCOUNTED) {
		buffer_printf(line, "CPU:%" PRIu32 " [%" PRIu64 " EVENTS DROPPED]\n", cpu,
			      hole->events);
	} else {
		buffer_printf(line, "CPU:%" PRIu32 " [EVENTS DROPPED]\n", cpu);
	}
}

static void add_heading(const struct report *report, struct scribe *scribe,
			const struct trace_event *event, struct buffer *line)
{
	const struct event_type *type = trace_set_type(report->set, event->id);
	const char *task = printer_task_name(scribe->printer, event);
	const char *name = type ? type->name : "unknown";

	add_spaces(line, TASK_WIDTH, strlen(task));
	buffer_add_text(line, task);
	buffer_add_text(line, event->pid < 0 ? "--" : "-");
	add_spaces(line, 5 - (event->pid < 0), add_number(line, (uint64_t)llabs(event->pid)));
	buffer_add_text(line, " [");
	buffer_add_number(line, event->cpu, 3, '0');
	buffer_add_text(line, "]");
	add_time(report, scribe, event->time, SECONDS_WIDTH, line);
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

	length = add_number(line, duration / 1000);
	if (length < DURATION_WIDTH) {
		buffer_add_text(line, ".");
		length += 1 + 3;
		buffer_add_number(line, duration % 1000, 3, '0');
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

static void add_call(struct report *report, int32_t pid, struct graph_call call,
		     struct buffer *line)
{
	bool is_leaf = !call.returns && take_return(report, pid, &call);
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

static void add_user_stack(const struct named_stack *stack, struct buffer *line)
{
	buffer_add_text(line, "<user stack trace>");
	for (size_t i = 0; i < stack->count; i++) {
		buffer_add_text(line, "\n=> ");
		user_frame_describe(stack->frames[i], line);
	}
}

static void add_event(const void *context, struct scribe *scribe, const struct trace_event *event,
		      struct buffer *line)
{
	const struct report *report = context;
	struct line fields;

	add_heading(report, scribe, event, line);
	fields = printer_print(scribe->printer, event, report->style->raw);
	buffer_add(line, fields.start, (size_t)fields.length);
	buffer_add_text(line, "\n");
}

/* One printer must see each task's first naming event, and print the events that need it. */
static bool depends_on_order(struct report *report, const struct scribe *scribe,
			     const struct trace_event *event)
{
	const struct task *task =
		task_table_find(trace_set_tasks(report->set), event->pid, event->time);
	bool depends = (event->pid && !(task && *task->name)) ||
		       printer_keeps_state(scribe->printer, event);

	for (size_t i = 0; i < ARRAY_SIZE(naming_events); i++) {
		uint64_t pid = event_is(event, report->naming[i]) ?
				       field_integer(report->named_pids[i], event) :
				       0;

		if (pid && !counts_get(&report->taught, (uint32_t)pid)) {
			counts_add(&report->taught, pid < COUNTS_LIMIT ? (uint32_t)pid : 0);
			depends = true;
		}
	}
	return depends;
}

static bool take_event(struct report *report, struct scribe *scribe,
		       const struct trace_event *event, struct buffer *line)
{
	struct named_stack stack;
	struct graph_call call;

	if (!report->style->raw && graph_read(&report->graph, event, &call)) {
		add_heading(report, scribe, event, line);
		add_call(report, event->pid, call, line);
		buffer_add_text(line, "\n");
	} else if (!report->style->raw &&
		   user_frames_of_event(report->job->symbolizer, report->set, event, &stack)) {
		add_heading(report, scribe, event, line);
		add_user_stack(&stack, line);
		buffer_add_text(line, "\n");
	} else if (depends_on_order(report, scribe, event)) {
		add_event(report, scribe, event, line);
	} else {
		return true;
	}
	return false;
}

static bool take_item(void *context, struct scribe *scribe, const struct item *item,
		      struct buffer *line)
{
	if (item->kind == ITEM_HOLE_ENDS)
		add_hole(context, item, line);
	if (item->kind != ITEM_EVENT)
		return false;

	add_buffer_name(context, item, line);
	return take_event(context, scribe, &item->event, line);
}

static int write_events(struct report *report, const char *heading, struct error *error)
{
	const struct header *header = report->header;
	const struct line_style style = {
		report,	   "the report", heading, true, report->style->is_terminal,
		take_item, add_event
	};
	int result;

	for (size_t i = 0; i < header->buffers.count; i++)
		report->buffer_width =
			MAX(report->buffer_width, (int)strlen(header->buffers.items[i]));
	for (size_t i = 0; i < ARRAY_SIZE(naming_events); i++) {
		report->naming[i] = trace_set_find_type(report->set, naming_events[i].type);
		report->named_pids[i] = event_type_field(report->naming[i], naming_events[i].pid);
	}
	graph_init(&report->graph, report->set);

	result = lines_write(report->job, &style, error);
	if (report->covered_from)
		sources_warn(report->job->sources, "before %s, some CPUs' events were overwritten",
			     time_shown(header, report->covered_from).text);
	counts_clear(&report->taught);
	return result;
}

static int write_text(const struct report *report, const char *heading, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	if (page_reader_read_text(&trace_set_files(report->set, NULL)[0]->trace, &text, error) < 0)
		return -1;

	if (report->style->is_terminal)
		lines_make_printable(&text);
	if (fputs(heading, report->job->out) < 0 ||
	    fwrite(buffer_text(&text), 1, text.size, report->job->out) < text.size ||
	    fputs("\n", report->job->out) < 0)
		return error_errno(error, "cannot write the report");
	return 0;
}

int report_write(const struct render_job *job, const struct report_style *style,
		 struct error *error)
{
	const struct trace_set *set = cursor_set(job->cursor);
	const struct header *header = trace_set_header(set);
	struct report report = { job, set, header, .style = style,
				 .counts_nanoseconds = header_counts_nanoseconds(header) };
	const struct formatted heading = text_printf("cpus=%" PRIu32 "\n", header->cpu_count);

	if (style->time_of_day && !header->wall_clock.count)
		return error_set(error, "%s does not know the time of day",
				 trace_set_files(set, NULL)[0]->name);

	return header->latency ? write_text(&report, heading.text, error) :
				 write_events(&report, heading.text, error);
}
