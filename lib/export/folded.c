/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/folded.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/table.h"
#include "convert/fields.h"
#include "convert/graph.h"

/* Beyond this the sums so far are written out. Flame graph tools add up equal lines. */
#define MOST_MEMORY (16 * MIB)

enum weight { UNDECIDED, STACKS, NANOSECONDS_IN_CALLS };

struct frame {
	uint64_t function; /* 0 if the call began before the excerpt, or in a loss */
	uint64_t in_callees;
};

/* Each CPU has an idle task of its own with pid 0. */
struct task_key {
	int32_t pid;
	uint32_t stream;
};

struct folder {
	struct excerpt *excerpt;
	FILE *out;
	enum weight weight;
	struct graph graph;
	const struct tep_format_field *callers;
	struct table calls; /* a struct buffer of frames, by task */
	struct table sums;  /* uint64_t, by line */
	struct buffer line;
};

static void add_frame(struct folder *folder, const char *name)
{
	struct buffer *line = &folder->line;
	size_t start = line->size + (line->size > 0);

	buffer_add_text(line, start ? ";" : "");
	buffer_add_text(line, name);
	if (line->failed)
		return;

	text_make_printable(line->data + start);
	for (char *at = line->data + start; (at = strchr(at, ';'));)
		*at = ':';
}

static void add_function(struct folder *folder, uint64_t address)
{
	const char *name =
		address ? decoder_symbol(folder->excerpt->decoder, address) : "[unknown]";

	add_frame(folder, name ? name : text_printf("0x%" PRIx64, address).text);
}

static void begin_line(struct folder *folder, const struct trace_event *event)
{
	buffer_truncate(&folder->line, 0);
	add_frame(folder, decoder_task(folder->excerpt->decoder, event->pid));
}

static int write_sums(struct folder *folder, struct error *error)
{
	for (const uint64_t *sum = table_first(&folder->sums); sum; sum = table_next(sum))
		if (fprintf(folder->out, "%s %" PRIu64 "\n", (const char *)table_key(sum), *sum) <
		    0)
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
	struct field_array stack = field_stack(folder->callers, event);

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
}

static int fold_call(struct folder *folder, const struct trace_event *event, struct graph_call call,
		     struct error *error)
{
	uint32_t cpu = excerpt_cpu(folder->excerpt, event);
	struct task_key key = { event->pid, event->stream - (event->pid ? cpu : 0) };
	struct buffer *calls = table_add(&folder->calls, &key, sizeof(key));
	size_t size = (call.depth + 1) * sizeof(struct frame);
	struct frame *frames, *own;
	uint64_t own_time;

	if (calls)
		buffer_fill(calls, 0, subtract_or_zero(size, calls->size));
	if (!calls || calls->failed)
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
	if (!call.returns)
		return 0;

	begin_line(folder, event);
	for (uint32_t i = 0; i <= call.depth; i++)
		add_function(folder, frames[i].function);
	own_time = subtract_or_zero(call.duration, own->in_callees);

	if (call.depth) {
		own[-1].in_callees += MAX(call.duration, own->in_callees);
		buffer_truncate(calls, size - sizeof(*own));
	} else {
		buffer_clear(calls);
		table_remove(&folder->calls, calls);
	}
	return end_line(folder, own_time, error);
}

/* Counts and nanoseconds cannot be added, so the kind that comes first is the one. */
static bool takes(struct folder *folder, enum weight weight)
{
	if (folder->weight == UNDECIDED)
		folder->weight = weight;
	if (folder->weight != weight)
		sources_warn(folder->excerpt->sources, "%s are left out; choose with -e",
			     weight == STACKS ? "the kernel stacks" : "function_graph's calls");
	return folder->weight == weight;
}

static int fold_event(struct folder *folder, const struct trace_event *event, struct error *error)
{
	struct graph_call call;

	if (event->loss.happened) {
		sources_warn(folder->excerpt->sources,
			     "events were lost, so the weights are too low");
		forget_calls(folder);
	}

	if (graph_read(&folder->graph, event, &call) && takes(folder, NANOSECONDS_IN_CALLS))
		return fold_call(folder, event, call, error);
	if (folder->callers && (int)event->id == folder->callers->event->id &&
	    takes(folder, STACKS))
		return fold_stack(folder, event, error);
	return 0;
}

static int fold_all(struct folder *folder, struct error *error)
{
	const struct trace_event *event;
	int found;

	while ((found = excerpt_next(folder->excerpt, &event, error)) > 0)
		if (fold_event(folder, event, error) < 0)
			return -1;

	if (found < 0)
		return -1;
	if (folder->weight == UNDECIDED)
		return error_set(
			error, "there are no stacks to fold; record with -T or -p function_graph");
	return write_sums(folder, error);
}

int folded_write(struct excerpt *excerpt, FILE *out, struct error *error)
{
	struct tep_event *stack = decoder_type_named(excerpt->decoder, "ftrace:kernel_stack");
	struct folder folder = {
		.excerpt = excerpt,
		.out = out,
		.callers = stack ? tep_find_field(stack, "caller") : NULL,
		.calls.value_size = sizeof(struct buffer),
		.sums.value_size = sizeof(uint64_t),
	};
	int result;

	graph_init(&folder.graph, excerpt->decoder);
	result = fold_all(&folder, error);

	forget_calls(&folder);
	table_clear(&folder.sums);
	buffer_clear(&folder.line);
	return result;
}
