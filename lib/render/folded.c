/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/folded.h"

#include "analyze/graph.h"
#include "render/folded-lines.h"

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

/* A kernel stack waits for its CPU's next event, which may be the user stack that belongs to it. */
struct waiting_stack {
	bool waits;
	struct trace_event event; /* without its data */
	uint64_t *frames;
	size_t depth;
};

struct folder {
	const struct render_job *job;
	const struct trace_set *set;
	enum weight weight;
	struct graph graph;
	const struct event_type *stack;
	const struct event_field *callers;
	size_t frame_memory;
	struct table calls;	       /* a struct buffer of frames, by task */
	struct waiting_stack *waiting; /* by CPU */
	struct folded_lines lines;
};

static void begin_line(struct folder *folder, const struct trace_event *event)
{
	folded_begin_line(&folder->lines, trace_set_task_name(folder->set, event));
}

/* Counts the kernel stack that waits on @event's CPU, under @user if that is not NULL. */
static int count_stack(struct folder *folder, const struct trace_event *event,
		       const struct user_stack *user, struct error *error)
{
	struct waiting_stack *kernel = &folder->waiting[event->cpu];

	begin_line(folder, event);
	if (user)
		folded_add_user_stack(&folder->lines, user, event->time);
	while (kernel->depth)
		folded_add_function(&folder->lines, kernel->frames[--kernel->depth]);
	kernel->waits = false;
	return folded_end_line(&folder->lines, 1, error);
}

static int stop_waiting(struct folder *folder, uint32_t cpu, struct error *error)
{
	const struct waiting_stack *kernel = &folder->waiting[cpu];

	return kernel->waits ? count_stack(folder, &kernel->event, NULL, error) : 0;
}

static int stop_all_waiting(struct folder *folder, struct error *error)
{
	for (uint32_t cpu = 0; cpu < trace_set_header(folder->set)->cpu_count; cpu++)
		if (stop_waiting(folder, cpu, error) < 0)
			return -1;
	return 0;
}

static int keep_stack(struct folder *folder, const struct trace_event *event, struct error *error)
{
	struct waiting_stack *kernel = &folder->waiting[event->cpu];
	struct field_array stack = field_array(folder->callers, event);
	uint64_t *frames = reallocarray(kernel->frames, stack.count + 1, sizeof(*frames));

	if (!frames)
		return error_no_memory(error);

	*kernel = (struct waiting_stack){ true, *event, frames, stack.count };
	for (size_t i = 0; i < stack.count; i++)
		frames[i] = field_element(&stack, i);
	return 0;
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
		folded_add_function(&folder->lines, frames[i].function);
	own_time = subtract_or_zero(call.duration, own->in_callees);

	if (call.depth) {
		own[-1].in_callees += MAX(call.duration, own->in_callees);
		buffer_truncate(calls, size - sizeof(*own));
	} else {
		folder->frame_memory -= calls->capacity;
		buffer_clear(calls);
		table_remove(&folder->calls, calls);
	}
	return is_in_range ? folded_end_line(&folder->lines, own_time, error) : 0;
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

static int fold_stack(struct folder *folder, const struct trace_event *event, struct error *error)
{
	const struct waiting_stack *kernel = &folder->waiting[event->cpu];
	struct user_stack user;
	bool is_user = trace_set_user_stack(folder->set, event, &user);
	bool belongs = kernel->waits && kernel->event.pid == event->pid &&
		       (is_user || render_is_in_stack_buffer(folder->set, event));

	if (!belongs && stop_waiting(folder, event->cpu, error) < 0)
		return -1;
	if (event_is(event, folder->stack) && takes(folder, STACKS))
		return keep_stack(folder, event, error);
	if (is_user && (user.depth || kernel->waits) && takes(folder, STACKS))
		return count_stack(folder, event, &user, error);
	return 0;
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
		return item->stream == EVERY_STREAM ?
			       stop_all_waiting(folder, error) :
			       stop_waiting(folder,
					    item->stream % trace_set_header(folder->set)->cpu_count,
					    error);
	}

	if (graph_read(&folder->graph, &item->event, &call) &&
	    (!is_in_range || takes(folder, NANOSECONDS_IN_CALLS)))
		return fold_call(folder, item, call, error);
	return is_in_range ? fold_stack(folder, &item->event, error) : 0;
}

static int fold_all(struct folder *folder, struct error *error)
{
	const struct item *item;
	int found;

	while ((found = cursor_next(folder->job->cursor, &item, error)) > 0)
		if (fold_item(folder, item, error) < 0)
			return -1;

	if (found < 0 || stop_all_waiting(folder, error) < 0)
		return -1;
	if (folder->weight == UNDECIDED)
		return error_set(
			error,
			"there are no stacks to fold; record with -T, --user-stacks or -p function_graph");
	return folded_lines_finish(&folder->lines, error);
}

int folded_write(const struct render_job *job, struct error *error)
{
	const struct trace_set *set = cursor_set(job->cursor);
	const struct event_type *stack = trace_set_find_type(set, "ftrace:kernel_stack");
	uint32_t cpu_count = trace_set_header(set)->cpu_count;
	struct folder folder = {
		.job = job,
		.set = set,
		.stack = stack,
		.callers = event_type_field(stack, "caller"),
		.calls.value_size = sizeof(struct buffer),
		.waiting = calloc(cpu_count + 1, sizeof(struct waiting_stack)),
		.lines = { job, .set = set },
	};
	int result;

	if (!folder.waiting)
		return error_no_memory(error);

	graph_init(&folder.graph, set);
	result = fold_all(&folder, error);

	forget_calls(&folder);
	for (uint32_t cpu = 0; cpu < cpu_count; cpu++)
		free(folder.waiting[cpu].frames);
	free(folder.waiting);
	folded_lines_clear(&folder.lines);
	return result;
}
