/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/perfetto-sched.h"

#include "analyze/timeline.h"
#include "base/list.h"
#include "render/protobuf.h"
#include "render/render.h"

/* The viewer has no state for the unknown. The kernel's I is neither a run nor a wait. */
#define STATE_RUNNABLE 0
#define STATE_UNKNOWN 0x80

/* Kernels before 4.14 have it at bits that the viewer can take for a sleep. */
#define STATE_PREEMPTED 0x100

/* The numbers of Perfetto's fields. */
enum { WAKING_NAME = 1, WAKING_PID = 2, WAKING_PRIORITY = 3, WAKING_CPU = 5 };
enum { REASON_PID = 1, REASON_STACK = 2, REASON_IS_IO = 3 };

/* It has a CPU for as long as nobody knows who does. No real task has its pid. */
static const struct named_task nobody = { COUNTS_LIMIT,
					  DEFAULT_PRIORITY,
					  { "<not recorded>", 14 } };
static const struct named_task idle = { 0, DEFAULT_PRIORITY, { "swapper", 7 } };

enum thread_state { UNSEEN, RUNNING, ASLEEP, RUNNABLE, BLOCKED };

/* What the viewer believes of a thread. */
struct thread {
	struct named_task task;
	char name[SPAN_NAME_SIZE];
	enum thread_state state;
	uint64_t since;
	uint32_t cpu;
	bool is_woken_early; /* before it left the CPU, so the sleep that follows may be none */
	int32_t waker;
	struct list_link link; /* while it waits */
};

struct cpu {
	bool has_begun;
	bool is_drawn;
	bool has_switched; /* while it is drawn */
	int32_t pid;	   /* as the viewer believes */
	uint64_t seen_at;
	bool has_events;      /* since the trace is whole */
	int32_t last_pid;     /* of any event */
	int32_t just_blocked; /* if the last event was its switch; or 0 */
};

struct sched {
	struct packets *packets;
	struct bundles *bundles;
	const struct preview *preview;
	uint32_t cpu_count;
	uint32_t buffer;
	bool has_switches;
	bool has_wakings;
	bool has_ended;	      /* with the scope; a few events can follow that */
	struct table threads; /* by pid */
	struct thread spare;  /* for those that the viewer has no states for */
	struct list waiting;
	struct stacks stacks;
	struct cpu cpus[];
};

struct sched *sched_new(struct packets *packets, struct bundles *bundles,
			const struct preview *preview)
{
	uint32_t cpu_count = trace_set_header(packets->set)->cpu_count;
	struct sched *sched = calloc(1, sizeof(*sched) + cpu_count * sizeof(*sched->cpus));

	if (sched)
		*sched = (struct sched){ packets,
					 bundles,
					 preview,
					 cpu_count,
					 preview->switch_buffer,
					 preview->has_switches,
					 preview->has_wakings,
					 .threads.value_size = sizeof(struct thread) };
	return sched;
}

void sched_free(struct sched *sched)
{
	if (!sched)
		return;

	table_clear(&sched->threads);
	stacks_clear(&sched->stacks);
	free(sched);
}

static struct thread *find_thread(struct sched *sched, int32_t pid, uint64_t time)
{
	struct thread *thread;

	if (!pid || pid == nobody.pid || time < sched->preview->whole_from)
		return &sched->spare;

	thread = table_add(&sched->threads, &pid, sizeof(pid));
	sched->packets->out->failed |= !thread;
	packets_mention_task(sched->packets, pid, false);
	return thread ? thread : &sched->spare;
}

static void set_state(struct sched *sched, struct thread *thread, enum thread_state state,
		      uint64_t time, uint32_t cpu)
{
	if (thread == &sched->spare)
		return;

	if (thread->state >= RUNNABLE)
		list_remove(&sched->waiting, &thread->link);
	if (state >= RUNNABLE)
		list_append(&sched->waiting, &thread->link, thread);
	thread->is_woken_early &= thread->state == RUNNING && (state == ASLEEP || state == BLOCKED);
	thread->state = state;
	thread->since = time;
	thread->cpu = cpu;
}

static void describe(struct thread *thread, struct named_task task)
{
	thread->task = task;
	thread->task.name.length = MIN(task.name.length, SPAN_NAME_SIZE);
	thread->task.name.start =
		memmove(thread->name, task.name.start, (size_t)thread->task.name.length);
}

static void add_switch(struct sched *sched, uint32_t number, uint64_t time, uint64_t state,
		       struct named_task next)
{
	struct cpu *cpu = &sched->cpus[number];

	/* The viewer passes over a CPU's first. */
	if (!cpu->has_begun)
		bundles_add_switch(sched->bundles, number, time, STATE_RUNNABLE, idle);
	bundles_add_switch(sched->bundles, number, time, state, next);
	cpu->has_begun = true;
	cpu->pid = next.pid;
	cpu->seen_at = time;
}

static void make_up_switch(struct sched *sched, uint32_t number, uint64_t time,
			   struct named_task next)
{
	int32_t last = sched->cpus[number].pid;
	struct thread *thread = find_thread(sched, last, time);

	if (thread->state == RUNNING && thread->cpu == number)
		set_state(sched, thread, UNSEEN, time, number);
	add_switch(sched, number, time, last ? STATE_UNKNOWN : STATE_RUNNABLE, next);
	set_state(sched, find_thread(sched, next.pid, time), RUNNING, time, number);
}

/* A task is known to have run only until its last event. */
static void lose_sight(struct sched *sched, uint32_t number, uint64_t time)
{
	const struct cpu *cpu = &sched->cpus[number];

	if (cpu->pid != nobody.pid)
		make_up_switch(sched, number, cpu->has_begun ? MIN(cpu->seen_at + 1, time) : time,
			       nobody);
}

/* Where every task is traced, the first that is seen on a CPU has had it all along. */
static void put_on_cpu(struct sched *sched, uint32_t number, uint64_t time, struct named_task task)
{
	const struct preview *preview = sched->preview;
	struct cpu *cpu = &sched->cpus[number];

	if (!cpu->is_drawn && time >= preview->whole_from) {
		cpu->is_drawn = true;
		make_up_switch(sched, number, preview->has_every_task ? preview->whole_from : time,
			       task);
	} else if (!cpu->has_begun) {
		make_up_switch(sched, number, time, task);
	} else if (cpu->pid != task.pid) {
		lose_sight(sched, number, time);
		make_up_switch(sched, number, time, task);
	}
	cpu->seen_at = time;
}

static void put_pid_on_cpu(struct sched *sched, uint32_t number, uint64_t time, int32_t pid)
{
	const struct cpu *cpu = &sched->cpus[number];
	const char *name;

	if (cpu->is_drawn && cpu->pid == pid)
		return;

	name = task_table_name(trace_set_tasks(sched->packets->set), pid, time);
	put_on_cpu(sched, number, time,
		   pid ? (struct named_task){ pid, DEFAULT_PRIORITY, line_of(name) } : idle);
}

/* The viewer ignores the waking of a task that still runs. */
static void repeat_waking(struct sched *sched, const struct thread *thread, struct named_task task,
			  uint32_t target_cpu)
{
	struct open_event event = bundles_begin_event(
		sched->bundles, thread->cpu, thread->since + 1, thread->waker, TYPED_WAKING);

	protobuf_bytes(event.out, WAKING_NAME, task.name);
	protobuf_number(event.out, WAKING_PID, (uint64_t)task.pid);
	protobuf_number(event.out, WAKING_PRIORITY, (uint64_t)task.priority);
	protobuf_number(event.out, WAKING_CPU, target_cpu);
	bundles_end_event(sched->bundles, event);
}

/* As `why` infers: a task that follows a real-time one, which had the CPU all along, has waited. */
static bool was_kept_off(const struct sched *sched, const struct trace_event *event,
			 const struct known_event *known)
{
	const struct preview *preview = sched->preview;

	return !sched->cpus[event->cpu].has_switched && preview->has_every_task &&
	       preview->has_wakeups && known->pid && known->priority < FIRST_NORMAL_PRIORITY;
}

static void take_switch(struct sched *sched, const struct trace_event *event,
			const struct known_event *known)
{
	static const enum thread_state states[] = { [LEAVES_RUNNABLE] = RUNNABLE,
						    [LEAVES_ASLEEP] = ASLEEP,
						    [LEAVES_BLOCKED] = BLOCKED,
						    [LEAVES_DEAD] = UNSEEN };
	const struct named_task last = { known->pid, known->priority, known->name },
				next = { known->next_pid, known->next_priority, known->next_name };
	struct thread *thread;

	put_on_cpu(sched, event->cpu, event->time, last);
	add_switch(sched, event->cpu, event->time,
		   known->departure == LEAVES_RUNNABLE ? known->state & STATE_PREEMPTED :
							 known->state,
		   next);
	if (known->departure == LEAVES_BLOCKED || known->is_stopped)
		sched->cpus[event->cpu].just_blocked = known->pid;

	thread = find_thread(sched, last.pid, event->time);
	set_state(sched, thread, states[known->departure], event->time, event->cpu);
	if (thread->state >= RUNNABLE)
		describe(thread, last);
	if (known->departure == LEAVES_DEAD && thread != &sched->spare)
		table_remove(&sched->threads, thread);

	/* A dump's CPUs end at different times, so its other run may have ended unseen. */
	thread = find_thread(sched, next.pid, event->time);
	if (thread->state == RUNNING && thread->cpu != event->cpu &&
	    sched->cpus[thread->cpu].pid == next.pid)
		make_up_switch(sched, thread->cpu, thread->since, nobody);
	if (thread->state == UNSEEN && thread != &sched->spare &&
	    was_kept_off(sched, event, known)) {
		set_state(sched, thread, ASLEEP, sched->preview->whole_from, event->cpu);
		thread->is_woken_early = true;
	}
	sched->cpus[event->cpu].has_switched |= event->time >= sched->preview->whole_from;
	if (thread->is_woken_early && thread->state != RUNNING && thread->since + 1 < event->time)
		repeat_waking(sched, thread, next, event->cpu);
	set_state(sched, thread, RUNNING, event->time, event->cpu);
}

/* The viewer goes by sched_waking alone. So another wakeup becomes one, if it ends a sleep. */
static bool take_wakeup(struct sched *sched, const struct trace_event *event,
			const struct known_event *known)
{
	const struct named_task woken = { known->pid, known->priority, known->name };
	struct thread *thread = find_thread(sched, known->pid, event->time);
	bool ends_sleep =
		thread->state == ASLEEP || thread->state == BLOCKED ||
		(thread->state == UNSEEN && (known->kind != KNOWN_WAKEUP || !sched->has_wakings));

	sched->has_wakings |= known->kind == KNOWN_WAKING;
	if (ends_sleep) {
		set_state(sched, thread, RUNNABLE, event->time, event->cpu);
		describe(thread, woken);
	} else if (thread->state == RUNNING) {
		thread->is_woken_early = known->kind == KNOWN_WAKING;
		thread->waker = event_interrupt_flags(event) ? 0 : event->pid;
	}
	if (!ends_sleep && known->kind != KNOWN_WAKING)
		return false;

	put_pid_on_cpu(sched, event->cpu, event->time, event->pid);
	bundles_add_waking(sched->bundles, event->cpu, event->time, event_flags(event),
			   known->target_cpu, woken);
	return true;
}

/* The viewer shows it as the function in which the task is blocked. */
static void take_stack(struct sched *sched, const struct trace_event *event,
		       const struct field_array *callers)
{
	uint32_t depth = (uint32_t)MIN(callers->count, SPAN_STACK_DEPTH);
	uint64_t frames[SPAN_STACK_DEPTH], symbol;
	const struct stack *stack;
	struct open_event reason;

	for (size_t i = 0; i < depth; i++)
		frames[i] = field_element(callers, i);
	stack = depth ? stacks_add(&sched->stacks, sched->packets->set, frames, depth) : NULL;
	if (!stack || !stack->depth)
		return;

	symbol = packets_stack(sched->packets, stack);
	reason = bundles_begin_event(sched->bundles, event->cpu, event->time, event->pid,
				     TYPED_BLOCKED_REASON);
	protobuf_number(reason.out, REASON_PID, (uint32_t)event->pid);
	protobuf_number(reason.out, REASON_STACK, symbol);
	protobuf_number(reason.out, REASON_IS_IO,
			stack->cause == CAUSE_DISK || stack->cause == CAUSE_PAGE_FAULT);
	bundles_end_event(sched->bundles, reason);
}

/*
 * A wait can have ended unseen. Only a run ends it for the viewer, so each gets one of no length.
 * That must be later than its waking, since the viewer takes the switches of one time first.
 */
static void cut_short(struct sched *sched, uint32_t first, uint32_t end, uint64_t time)
{
	const struct thread *thread;

	if (!sched->has_switches)
		return;

	for (uint32_t number = first; number < end; number++) {
		struct cpu *cpu = &sched->cpus[number];

		if (number != first && !cpu->has_events)
			continue;
		if (!cpu->is_drawn && cpu->has_events)
			put_pid_on_cpu(sched, number, time, cpu->last_pid);
		cpu->is_drawn = true;
		cpu->seen_at = sched->preview->has_every_task ? time : cpu->seen_at;
		lose_sight(sched, number, time);
	}

	while ((thread = list_first(&sched->waiting)))
		make_up_switch(sched, first, MAX(time, thread->since + 1), thread->task);
	lose_sight(sched, first, MAX(time, sched->cpus[first].seen_at));
}

static bool is_drawn_switch(struct sched *sched, const struct trace_event *event)
{
	if (sched->buffer == NO_BUFFER)
		sched->buffer = event->stream / sched->cpu_count;
	return event->stream / sched->cpu_count == sched->buffer;
}

bool sched_take_event(struct sched *sched, const struct trace_event *event)
{
	enum known_kind kind = known_kind_of(&sched->preview->known, event);
	struct cpu *cpu = &sched->cpus[event->cpu];
	struct known_event known;

	if (kind == KNOWN_SWITCH && event->stream != event->cpu &&
	    render_is_in_stack_buffer(sched->packets->set, event))
		return true;
	if (event->time > sched->preview->whole_until) {
		if (!sched->has_ended)
			cut_short(sched, 0, sched->cpu_count,
				  MAX(sched->preview->whole_until, sched->preview->whole_from));
		sched->has_ended = true;
		return false;
	}

	if (event->time >= sched->preview->whole_from) {
		cpu->has_events = true;
		cpu->last_pid = event->pid;
	}
	if (event->pid == cpu->pid)
		cpu->seen_at = event->time;
	if (kind == KNOWN_NONE)
		return false;

	known_event_read(&sched->preview->known, event, &known);
	if (kind == KNOWN_STACK && event->pid && event->pid == cpu->just_blocked) {
		take_stack(sched, event, &known.stack);
		cpu->just_blocked = 0;
	}
	if (kind == KNOWN_SWITCH && is_drawn_switch(sched, event)) {
		cpu->just_blocked = 0;
		sched->has_switches = true;
		take_switch(sched, event, &known);
		return true;
	}
	return known_is_wakeup(kind) && sched->has_switches && take_wakeup(sched, event, &known);
}

void sched_take_hole(struct sched *sched, const struct item *item)
{
	uint64_t time = MIN(item->time, trace_set_times(sched->packets->set)->last);
	uint32_t cpu = item->stream % sched->cpu_count;

	if (hole_precedes_window(&item->hole) || time < sched->preview->whole_from ||
	    sched->has_ended)
		return;

	if (item->stream == EVERY_STREAM)
		cut_short(sched, 0, sched->cpu_count, time);
	else if (item->stream / sched->cpu_count == sched->buffer)
		cut_short(sched, cpu, cpu + 1, time);
}

void sched_finish(struct sched *sched)
{
	uint64_t end = trace_set_times(sched->packets->set)->last;

	for (uint32_t number = 0; number < sched->cpu_count && sched->has_switches; number++) {
		const struct cpu *cpu = &sched->cpus[number];

		if (!sched->preview->has_every_task && cpu->is_drawn)
			lose_sight(sched, number, end);
		else if (sched->preview->has_every_task && !cpu->is_drawn && cpu->last_pid)
			put_pid_on_cpu(sched, number, end, cpu->last_pid);
	}
}

bool sched_has_switches(const struct sched *sched)
{
	return sched->has_switches;
}
