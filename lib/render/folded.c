/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/folded.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analyze/graph.h"
#include "base/table.h"

/* Beyond this the sums so far are written out. Flame graph tools add up equal lines. */
#define MOST_MEMORY (16 * MIB)

/* Only tasks whose returns are all missing leave so many frames behind. */
#define MOST_FRAME_MEMORY (64 * MIB)

enum weight { UNDECIDED, STACKS, NANOSECONDS_IN_CALLS };

struct frame {
	uint64_t function; /* 0 if the call began before what is read, or in a hole */
	uint64_t in_callees;
	bool began_before_range;
};

/* Each CPU has an idle task of its own with pid 0. */
struct task_key {
	int32_t pid;
	uint32_t stream;
};

struct folder {
	const struct render_job *job;
	const struct trace_set *set;
	enum weight weight;
	struct graph graph;
	const struct event_type *stack;
	const struct event_field *callers;
	size_t frame_memory;
	struct table calls; /* a struct buffer of frames, by task */
	struct table sums;  /* uint64_t, by line */
	struct buffer line;
};

static void add_frame(struct folder *folder, struct line name)
{
	struct buffer *line = &folder->line;
	size_t start = line->size + (line->size > 0);

	buffer_add_text(line, start ? ";" : "");
	buffer_add(line, name.start, (size_t)name.length);
	if (line->failed)
		return;

	text_make_printable(line->data + start);
	for (char *at = line->data + start; (at = strchr(at, ';'));)
		*at = ':';
}

static void add_function(struct folder *folder, uint64_t address)
{
	struct line name = address ? trace_set_symbol(folder->set, address) : line_of("[unknown]");

	add_frame(folder, name.start ? name : line_of(text_printf("0x%" PRIx64, address).text));
}

static void begin_line(struct folder *folder, const struct trace_event *event)
{
	buffer_truncate(&folder->line, 0);
	add_frame(folder, line_of(trace_set_task_name(folder->set, event)));
}

static int write_sums(struct folder *folder, struct error *error)
{
	for (const uint64_t *sum = table_first(&folder->sums); sum; sum = table_next(sum))
		if (fprintf(folder->job->out, "%s %" PRIu64 "\n", (const char *)table_key(sum),
			    *sum) < 0)
			return error_errno(error, "cannot write the export");

	table_clear(&folder->sums);
	return 0;
}

static int end_line(struct folder *folder, uint64_t weight, struct error *error)
{
	uint64_t *sum = table_add(&folder->sums, buffer_text(&folder->line), folder->line.size);

	if (!sum || folder->line.failed)
		return error_no_memory(error);

	*sum += weight;
	return folder->sums.memory > MOST_MEMORY ? write_sums(folder, error) : 0;
}

static int fold_stack(struct folder *folder, const struct trace_event *event, struct error *error)
{
	struct field_array stack = field_array(folder->callers, event);

	begin_line(folder, event);
	for (size_t i = stack.count; i-- > 0;)
		add_function(folder, field_element(&stack, i));
	return end_line(folder, 1, error);
}

static void forget_calls(struct folder *folder)
{
	for (struct buffer *calls = table_first(&folder->calls); calls; calls = table_next(calls))
		buffer_clear(calls);
	table_clear(&folder->calls);
	folder->frame_memory = 0;
}

/* Returns the task's frames, with room for one at @depth; or NULL without memory. */
static struct buffer *find_calls(struct folder *folder, const struct trace_event *event,
				 uint32_t depth)
{
	struct task_key key = { event->pid, event->stream - (event->pid ? event->cpu : 0) };
	struct buffer *calls;
	size_t before;

	if (folder->frame_memory > MOST_FRAME_MEMORY)
		forget_calls(folder);
	calls = table_add(&folder->calls, &key, sizeof(key));
	if (!calls)
		return NULL;

	before = calls->capacity;
	buffer_fill(calls, 0,
		    (size_t)subtract_or_zero((depth + 1) * sizeof(struct frame), calls->size));
	folder->frame_memory += calls->capacity - before;
	return calls->failed ? NULL : calls;
}

static int fold_call(struct folder *folder, const struct item *item, struct graph_call call,
		     struct error *error)
{
	const struct trace_event *event = &item->event;
	struct buffer *calls = find_calls(folder, event, call.depth);
	size_t size = (call.depth + 1) * sizeof(struct frame);
	bool is_in_range = item->kind == ITEM_EVENT;
	struct frame *frames, *own;
	uint64_t own_time;

	if (!calls)
		return error_no_memory(error);

	/* An interrupt can nest in a call before its entry is recorded, or after its exit is. */
	frames = (void *)calls->data;
	own = &frames[call.depth];
	for (size_t deeper = call.depth + 1; deeper < calls->size / sizeof(*own); deeper++)
		own->in_callees += frames[deeper].in_callees;
	buffer_truncate(calls, size);

	if (own->function && (!call.returns || own->function != call.function))
		own->in_callees = 0;
	own->function = call.function;
	if (!call.returns) {
		own->began_before_range = !is_in_range;
		return 0;
	}

	if (own->began_before_range || !is_in_range)
		call.duration =
			MIN(call.duration,
			    subtract_or_zero(event->time, trace_set_times(folder->set)->first));
	begin_line(folder, event);
	for (uint32_t i = 0; i <= call.depth && is_in_range; i++)
		add_function(folder, frames[i].function);
	own_time = subtract_or_zero(call.duration, own->in_callees);

	if (call.depth) {
		own[-1].in_callees += MAX(call.duration, own->in_callees);
		buffer_truncate(calls, size - sizeof(*own));
	} else {
		folder->frame_memory -= calls->capacity;
		buffer_clear(calls);
		table_remove(&folder->calls, calls);
	}
	return is_in_range ? end_line(folder, own_time, error) : 0;
}

/* Counts and nanoseconds cannot be added, so the kind that comes first is the one. */
static bool takes(struct folder *folder, enum weight weight)
{
	if (folder->weight == UNDECIDED)
		folder->weight = weight;
	if (folder->weight != weight)
		sources_warn(folder->job->sources, "%s are left out; choose with -e",
			     weight == STACKS ? "the kernel stacks" : "function_graph's calls");
	return folder->weight == weight;
}

static int fold_item(struct folder *folder, const struct item *item, struct error *error)
{
	bool is_in_range = item->kind == ITEM_EVENT;
	struct graph_call call;

	if (item_is_hole(item)) {
		if (hole_is_loss(&item->hole) &&
		    item->hole.to >= trace_set_times(folder->set)->from)
			sources_warn(folder->job->sources,
				     "events were lost, so the weights are too low");
		forget_calls(folder);
		return 0;
	}

	if (graph_read(&folder->graph, &item->event, &call) &&
	    (!is_in_range || takes(folder, NANOSECONDS_IN_CALLS)))
		return fold_call(folder, item, call, error);
	if (is_in_range && event_is(&item->event, folder->stack) && takes(folder, STACKS))
		return fold_stack(folder, &item->event, error);
	return 0;
}

static int fold_all(struct folder *folder, struct error *error)
{
	const struct item *item;
	int found;

	while ((found = cursor_next(folder->job->cursor, &item, error)) > 0)
		if (fold_item(folder, item, error) < 0)
			return -1;

	if (found < 0)
		return -1;
	if (folder->weight == UNDECIDED)
		return error_set(
			error, "there are no stacks to fold; record with -T or -p function_graph");
	return write_sums(folder, error);
}

int folded_write(const struct render_job *job, struct error *error)
{
	const struct trace_set *set = cursor_set(job->cursor);
	const struct event_type *stack = trace_set_find_type(set, "ftrace:kernel_stack");
	struct folder folder = {
		.job = job,
		.set = set,
		.stack = stack,
		.callers = event_type_field(stack, "caller"),
		.calls.value_size = sizeof(struct buffer),
		.sums.value_size = sizeof(uint64_t),
	};
	int result;

	graph_init(&folder.graph, set);
	result = fold_all(&folder, error);

	forget_calls(&folder);
	table_clear(&folder.sums);
	buffer_clear(&folder.line);
	return result;
}
