/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/timeline.h"

#include "base/list.h"
#include "base/table.h"

/* Only a trace without completions has more open requests. */
#define MOST_REQUEST_MEMORY (16 * MIB)

/* For a wakeup that names no CPU, as no kernel's does. */
#define MOST_SEARCHED_CPUS 64

/* Of a task, or of a request. */
struct state {
	struct span span;
	bool is_known;	     /* @span is open, and the task is among the known ones */
	bool may_be_running; /* it was woken when nothing was known of it */
	bool is_woken_early; /* before it left the CPU, so the sleep that follows may be none */
	bool is_requeued;    /* of a request */
	struct list_link link;
};

/* Since the last break. */
struct cpu_state {
	struct list_link link;
	bool is_seen;
	bool has_switched;
	int32_t pid;
	int32_t last_to_leave; /* if the CPU's last event was a switch; or 0 */
};

struct timeline {
	const struct trace_set *set;
	struct visibility *visibility;
	const struct sight *sight;
	span_fn *take;
	void *context;
	uint32_t cpu_count;
	struct cpu_state *cpus;
	struct table tasks;    /* by pid */
	struct table requests; /* by struct request_key */
	struct list known;     /* of both, so that a hole costs only by what it cuts short */
	struct list seen_cpus; /* likewise */
};

struct timeline *timeline_new(const struct trace_set *set, struct visibility *visibility,
			      span_fn *take, void *context, struct error *error)
{
	struct timeline *timeline = alloc_zeroed(sizeof(*timeline), error);
	uint32_t cpu_count = trace_set_header(set)->cpu_count;

	if (!timeline)
		return NULL;

	*timeline = (struct timeline){ set,
				       visibility,
				       visibility_sight(visibility),
				       take,
				       context,
				       cpu_count,
				       calloc(cpu_count, sizeof(*timeline->cpus)),
				       .tasks.value_size = sizeof(struct state),
				       .requests.value_size = sizeof(struct state) };
	if (timeline->cpus)
		return timeline;

	free(timeline);
	error_no_memory(error);
	return NULL;
}

void timeline_free(struct timeline *timeline)
{
	if (!timeline)
		return;

	table_clear(&timeline->tasks);
	table_clear(&timeline->requests);
	free(timeline->cpus);
	free(timeline);
}

static void copy_text(char *to, size_t size, struct line text)
{
	if (text.length)
		*(char *)mempcpy(to, text.start, MIN((size_t)text.length, size - 1)) = '\0';
}

/* A task that joins or leaves the traced cgroup is not seen for a part of the span. */
static bool changes_cgroup(const struct timeline *timeline, const struct span *span)
{
	const struct task_table *tasks = trace_set_tasks(timeline->set);

	return timeline->sight->follows_cgroup &&
	       strcmp(task_table_cgroup(tasks, span->pid, span->start),
		      task_table_cgroup(tasks, span->pid, span->end)) != 0;
}

static void hand_over(struct timeline *timeline, struct span *span, uint64_t end, bool is_open)
{
	span->end = MIN(end, trace_set_times(timeline->set)->last);
	span->is_open = is_open;
	if (span->end >= span->start + is_open &&
	    span->end >= trace_set_times(timeline->set)->first && !changes_cgroup(timeline, span))
		timeline->take(timeline->context, span);
}

static void forget(struct timeline *timeline, struct state *task)
{
	if (task && task->is_known) {
		list_remove(&timeline->known, &task->link);
		task->is_known = false;
	}
}

static void begin_span(struct timeline *timeline, struct state *task, enum span_state state,
		       uint64_t time, uint32_t cpu)
{
	struct span *span = &task->span;

	if (!task->is_known)
		list_append(&timeline->known, &task->link, task);
	task->is_known = true;
	task->may_be_running = false;
	task->is_woken_early &= state == SPAN_SLEEPING || state == SPAN_BLOCKED;
	span->state = state;
	span->start = time;
	span->cpu = cpu;
	span->waker = 0;
	span->is_stopped = false;
	span->stack_depth = 0;
	span->until_running =
		(state == SPAN_SLEEPING || state == SPAN_BLOCKED) && !timeline->sight->has_wakeups;
}

static bool is_in(const struct state *task, enum span_state state)
{
	return task->is_known && task->span.state == state;
}

static bool is_asleep(const struct state *task)
{
	return is_in(task, SPAN_SLEEPING) || is_in(task, SPAN_BLOCKED);
}

/* Sets *@task to NULL for one that the trace does not follow. Returns -1 without memory. */
static int find_task(struct timeline *timeline, int32_t pid, struct line name, struct state **task)
{
	*task = NULL;
	if (!timeline->sight->has_switches || !visibility_has_task(timeline->visibility, pid))
		return 0;

	*task = table_add(&timeline->tasks, &pid, sizeof(pid));
	if (!*task)
		return -1;
	(*task)->span.pid = pid;
	copy_text((*task)->span.name, SPAN_NAME_SIZE, name);
	return 0;
}

/* While one CPU is in a hole, the others' events go on. They say nothing of the time after it. */
static bool shows_cpu(const struct timeline *timeline, const struct item *item)
{
	return item->kind != ITEM_CONTEXT && item->time >= timeline->sight->since;
}

/* The first task that is seen on a CPU has had it all along. */
static void hand_over_first_run(struct timeline *timeline, struct span span, uint32_t cpu,
				uint64_t end)
{
	span.state = SPAN_RUNNING;
	span.start = MAX(timeline->sight->since, trace_set_times(timeline->set)->first);
	span.cpu = cpu;
	span.stack_depth = 0;
	if (timeline->sight->has_switches && timeline->sight->has_all_tasks)
		hand_over(timeline, &span, end, true);
}

static int switch_out(struct timeline *timeline, const struct item *item,
		      const struct known_event *known)
{
	static const enum span_state states[] = { [LEAVES_RUNNABLE] = SPAN_PREEMPTED,
						  [LEAVES_ASLEEP] = SPAN_SLEEPING,
						  [LEAVES_BLOCKED] = SPAN_BLOCKED };
	uint32_t cpu = item->event.cpu;
	struct state *task;

	if (find_task(timeline, known->pid, known->name, &task) < 0)
		return -1;
	if (!task)
		return 0;

	task->span.priority = known->priority;
	task->is_woken_early &= is_in(task, SPAN_RUNNING);
	if (is_in(task, SPAN_RUNNING) && task->span.cpu == cpu)
		hand_over(timeline, &task->span, item->time, false);
	else if (!timeline->cpus[cpu].has_switched)
		hand_over_first_run(timeline, task->span, cpu, item->time);

	forget(timeline, task);
	if (known->departure == LEAVES_DEAD) {
		table_remove(&timeline->tasks, task);
	} else if (timeline->sight->has_all_cpus) {
		begin_span(timeline, task, states[known->departure], item->time, cpu);
		task->span.is_stopped = known->is_stopped;
	}
	return 0;
}

static int switch_in(struct timeline *timeline, const struct trace_event *event,
		     const struct known_event *known)
{
	struct state *task;

	if (find_task(timeline, known->next_pid, known->next_name, &task) < 0)
		return -1;
	if (!task)
		return 0;

	if (is_asleep(task) && task->is_woken_early)
		begin_span(timeline, task, SPAN_WOKEN, task->span.start, event->cpu);
	if (is_in(task, SPAN_WOKEN))
		task->span.cpu = event->cpu;
	if (is_in(task, SPAN_WOKEN) || is_in(task, SPAN_PREEMPTED) ||
	    (is_asleep(task) && task->span.until_running))
		hand_over(timeline, &task->span, event->time, false);
	begin_span(timeline, task, SPAN_RUNNING, event->time, event->cpu);
	task->span.priority = known->next_priority;
	return 0;
}

static void forget_if_running(struct timeline *timeline, int32_t pid, uint32_t cpu)
{
	struct state *task = table_find(&timeline->tasks, &pid, sizeof(pid));

	if (task && is_in(task, SPAN_RUNNING) && task->span.cpu == cpu)
		forget(timeline, task);
}

static int take_switch(struct timeline *timeline, const struct item *item,
		       const struct known_event *known)
{
	struct cpu_state *cpu = &timeline->cpus[item->event.cpu];

	/* Some kernels hide all events of some tasks, and so when they left. */
	if (cpu->has_switched && cpu->pid != known->pid)
		forget_if_running(timeline, cpu->pid, item->event.cpu);
	if (switch_out(timeline, item, known) < 0)
		return -1;

	cpu->last_to_leave = known->pid;
	if (!shows_cpu(timeline, item))
		return 0;

	cpu->has_switched = true;
	cpu->pid = known->next_pid;
	return switch_in(timeline, &item->event, known);
}

static int take_wakeup(struct timeline *timeline, const struct trace_event *event,
		       const struct known_event *known)
{
	/* After sched_waking, the wakeup proper matters only if the task has left the CPU in
	 * between. */
	bool is_second = known->kind == KNOWN_WAKEUP && timeline->sight->has_wakings;
	int32_t waker = event_interrupt_flags(event) || is_second ? 0 : event->pid;
	struct state *task;
	bool was_asleep;

	if (find_task(timeline, known->pid, known->name, &task) < 0)
		return -1;
	if (!task || !timeline->sight->has_all_cpus)
		return 0;

	if (known->kind == KNOWN_WAKEUP_NEW)
		forget(timeline, task);
	was_asleep = is_asleep(task);
	if (was_asleep) {
		task->span.waker = waker;
		hand_over(timeline, &task->span, event->time, false);
	} else if (is_second || is_in(task, SPAN_RUNNING) || is_in(task, SPAN_PREEMPTED)) {
		task->is_woken_early = known->kind == KNOWN_WAKING;
		return 0;
	}

	begin_span(timeline, task, SPAN_WOKEN, event->time, known->target_cpu);
	task->span.waker = waker;
	task->span.priority = known->priority;
	task->may_be_running = !was_asleep && known->kind != KNOWN_WAKEUP_NEW;
	return 0;
}

static void end_request(struct timeline *timeline, struct state *request)
{
	forget(timeline, request);
	table_remove(&timeline->requests, request);
}

/* A request whose first issue was missed stays in the table, unknown, so that no later one counts.
 */
static int take_request(struct timeline *timeline, const struct trace_event *event,
			const struct known_event *known)
{
	struct table *requests = &timeline->requests;
	struct state *request = table_find(requests, &known->request, sizeof(known->request));
	bool is_new = !request || (!request->is_requeued && !timeline->sight->has_every_completion);

	if (known->kind == KNOWN_COMPLETE) {
		if (request && request->is_known)
			hand_over(timeline, &request->span, event->time, false);
		if (request)
			end_request(timeline, request);
		return 0;
	}

	if (requests->memory > MOST_REQUEST_MEMORY)
		end_request(timeline, table_first(requests));
	request = table_add(requests, &known->request, sizeof(known->request));
	if (!request)
		return -1;

	request->is_requeued |= known->kind == KNOWN_REQUEUE;
	if (known->kind != KNOWN_ISSUE || !is_new || !timeline->sight->has_requests)
		return 0;

	request->span = (struct span){ .pid = known->pid,
				       .request = known->request,
				       .sectors = known->sectors };
	begin_span(timeline, request, SPAN_REQUEST, event->time, event->cpu);
	copy_text(request->span.name, SPAN_NAME_SIZE, known->name);
	copy_text(request->span.operation, sizeof(request->span.operation), known->operation);
	return 0;
}

static void take_stack(struct timeline *timeline, int32_t pid, const struct field_array *stack)
{
	struct state *task = table_find(&timeline->tasks, &pid, sizeof(pid));

	if (!task || !task->is_known || task->span.state == SPAN_RUNNING ||
	    task->span.state == SPAN_WOKEN)
		return;

	task->span.stack_depth = (uint32_t)MIN(stack->count, SPAN_STACK_DEPTH);
	for (size_t i = 0; i < task->span.stack_depth; i++)
		task->span.stack[i] = field_element(stack, i);
}

static bool may_have(const struct cpu_state *cpu, int32_t pid)
{
	return !cpu->is_seen || cpu->pid == pid;
}

/* A task can be woken while it runs. It then never waits, and no switch need say so. */
static bool may_have_run_on(const struct timeline *timeline, const struct span *span)
{
	if (span->cpu < timeline->cpu_count)
		return may_have(&timeline->cpus[span->cpu], span->pid);

	for (uint32_t cpu = 0; cpu < MIN(timeline->cpu_count, MOST_SEARCHED_CPUS); cpu++)
		if (may_have(&timeline->cpus[cpu], span->pid))
			return true;
	return timeline->cpu_count > MOST_SEARCHED_CPUS;
}

/* A request that is neither a read, a write, a flush nor a discard can end at another sector. */
static bool is_surely_open(const struct timeline *timeline, const struct state *state)
{
	if (state->span.state == SPAN_REQUEST)
		return timeline->sight->has_every_completion && !strchr(state->span.operation, 'N');
	return !state->may_be_running || !may_have_run_on(timeline, &state->span);
}

static void cut_short(struct timeline *timeline, uint64_t time)
{
	struct cpu_state *cpu;
	struct state *state;

	while ((state = list_first(&timeline->known))) {
		if (is_surely_open(timeline, state))
			hand_over(timeline, &state->span, time, true);
		forget(timeline, state);
	}
	while ((cpu = list_pop(&timeline->seen_cpus))) {
		if (cpu->pid && !cpu->has_switched)
			hand_over_first_run(
				timeline,
				(struct span){ .pid = cpu->pid, .priority = DEFAULT_PRIORITY },
				(uint32_t)(cpu - timeline->cpus), time);
		*cpu = (struct cpu_state){ 0 };
	}
}

void timeline_pass_to(struct timeline *timeline, const struct item *item)
{
	uint64_t time;

	while (visibility_breaks(timeline->visibility, item, &time))
		cut_short(timeline, time);
}

int timeline_add(struct timeline *timeline, const struct item *item)
{
	struct known_event known;

	timeline_pass_to(timeline, item);
	if (item_is_hole(item))
		return 0;

	visibility_read(timeline->visibility, item, &known);
	return timeline_add_known(timeline, item, &known);
}

int timeline_add_known(struct timeline *timeline, const struct item *item,
		       const struct known_event *known)
{
	struct cpu_state *cpu = &timeline->cpus[item->event.cpu];
	int32_t last_to_leave = cpu->last_to_leave;

	cpu->last_to_leave = 0;
	if (!cpu->has_switched && shows_cpu(timeline, item)) {
		if (!cpu->is_seen)
			list_append(&timeline->seen_cpus, &cpu->link, cpu);
		cpu->is_seen = true;
		cpu->pid = item->event.pid;
	}
	if (known->kind == KNOWN_NONE)
		return 0;

	if (known->kind == KNOWN_SWITCH)
		return take_switch(timeline, item, known);
	if (known_is_wakeup(known->kind))
		return take_wakeup(timeline, &item->event, known);
	if (known->kind != KNOWN_STACK)
		return take_request(timeline, &item->event, known);
	if (last_to_leave && last_to_leave == item->event.pid)
		take_stack(timeline, last_to_leave, &known->stack);
	return 0;
}

void timeline_finish(struct timeline *timeline)
{
	const struct item end = { ITEM_EVENT, .time = trace_set_times(timeline->set)->last };

	timeline_pass_to(timeline, &end);
	cut_short(timeline, end.time);
}
