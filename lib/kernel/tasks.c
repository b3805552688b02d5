/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/tasks.h"

#include <limits.h>
#include <linux/sched.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/thread.h"
#include "format/event.h"
#include "kernel/controls.h"
#include "kernel/event-reader.h"

/*
 * A task may be born on one CPU and renamed on another, whose clock can be a tick behind. Changing
 * to a common clock would take as long as the rest of a session's start.
 */
#define CLOCK_SKEW_NS 10000000

/* A task may be born on a CPU whose ring has just been read, and move on one that is read next. */
#define MOST_PASSES 3

/* The thread may be preempted between reading one clock and the other. */
#define CLOCK_READINGS 3

enum { KIND_BIRTH, KIND_RENAME, KIND_EXEC, KIND_EXIT, KIND_MOVE };

static const struct kind {
	const char *event;
	const char *text_field;
	enum sighting_kind sighting;
} kinds[] = {
	[KIND_BIRTH] = { "task:task_newtask", "comm", TASK_BORN },
	[KIND_RENAME] = { "task:task_rename", "newcomm", TASK_RENAMED },
	[KIND_EXEC] = { "sched:sched_process_exec", "filename", TASK_RENAMED },
	[KIND_EXIT] = { "sched:sched_process_exit", "comm", TASK_SEEN },
	[KIND_MOVE] = { "cgroup:cgroup_attach_task", "dst_path", TASK_MOVED },
};

/* Events wait here until all rings have been read, since a task inherits from earlier ones. */
struct pending {
	struct task_sighting sighting;
	uint64_t time;
	size_t text; /* in the texts; this also keeps the order of events of one time */
};

/* One moment by the instance's own clock and by the trace's. */
struct clock_pair {
	uint64_t own;
	uint64_t trace;
	bool is_in_ticks;
};

struct tasks {
	pthread_mutex_t lock;
	struct event_reader reader;
	struct event_type *types[ARRAY_SIZE(kinds)]; /* NULL for a kind that is not recorded */
	uint64_t lost;
	bool out_of_memory;
	bool misses_renames;
	struct pending *pending;
	size_t pending_count;
	struct buffer texts;
	const struct rings *trace_rings; /* NULL if the clocks are the same */
	struct clock_pair before;	 /* the events that are pending lie between these two */
	struct clock_pair after;
	tasks_found_fn *found;
	void *context;
};

/* Resizing is slow, so an oversized ring is left alone if it takes under 1/1024 of memory. */
static int size_ring(struct instance *instance, uint64_t wanted, struct error *error)
{
	uint64_t size, cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);

	if (controls_get_buffer_size(instance, &size, error) < 0)
		return -1;
	if (size >= wanted && size * cpus < machine_memory() / 1024)
		return 0;
	return controls_set_buffer_size(instance, wanted, error);
}

/*
 * Some kernels' task_rename has no pid, and its caller may be naming another thread. There, execs
 * are recorded instead, and other new names come from exits and from /proc. In a PID namespace
 * /proc is of no use, and the caller is the best guess.
 */
static size_t unused_kind(const struct instance *instance)
{
	CLEANUP(buffer_clear) struct buffer format = { 0 };
	bool has_pid;

	instance_read(instance, "events/task/task_rename/format", &format, IGNORE_ERROR);
	has_pid = strstr(buffer_text(&format), " pid;") != NULL;
	return has_pid || !tasks_pids_are_the_kernels() ? KIND_EXEC : KIND_RENAME;
}

/* A kernel without cgroups has no moves. */
static bool is_recorded(const struct instance *instance, size_t kind, size_t unused)
{
	return kind != unused && (kind != KIND_MOVE || instance_has(instance, "events/cgroup"));
}

/* The kernel moves the top level to "global" if its CPUs' own clocks do not agree. */
static int choose_clock(struct instance *instance, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer clocks = { 0 };
	const char *clock;

	tracing_read(instance->tracing, "trace_clock", &clocks, IGNORE_ERROR);
	clock = strstr(buffer_text(&clocks), "[global]") ? "global" : "local";

	if (control_is(instance, "trace_clock", clock))
		return 0;
	return control_set(instance, "trace_clock", clock, error);
}

int tasks_prepare(struct instance *instance, uint64_t ring_size, struct error *error)
{
	size_t unused = unused_kind(instance);
	CLEANUP(strlist_clear) struct strlist events = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (is_recorded(instance, i, unused) && strlist_add(&events, kinds[i].event) < 0)
			return error_no_memory(error);

	if (controls_reset(instance, error) < 0 || size_ring(instance, ring_size, error) < 0 ||
	    choose_clock(instance, error) < 0 || events_enable(instance, &events, error) < 0)
		return -1;
	return controls_set_tracing(instance, true, error);
}

static int set_up(struct tasks *tasks, const struct instance *instance, struct error *error)
{
	size_t unused = unused_kind(instance);

	tasks->misses_renames = unused == KIND_RENAME;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!is_recorded(instance, i, unused))
			continue;

		tasks->types[i] = event_get_type(instance, kinds[i].event, error);
		if (!tasks->types[i])
			return -1;
		if (!event_type_field(tasks->types[i], kinds[i].text_field))
			return error_set(error, "cannot understand the format of %s",
					 kinds[i].event);
	}
	return event_reader_open(&tasks->reader, instance, error);
}

struct tasks *tasks_open(const struct instance *instance, tasks_found_fn *found, void *context,
			 struct error *error)
{
	struct tasks *tasks = alloc_zeroed(sizeof(*tasks), error);

	if (!tasks)
		return NULL;

	mutex_init_inheriting(&tasks->lock);
	tasks->found = found;
	tasks->context = context;
	if (set_up(tasks, instance, error) < 0) {
		tasks_close(tasks);
		return NULL;
	}

	return tasks;
}

void tasks_close(struct tasks *tasks)
{
	if (!tasks)
		return;

	event_reader_close(&tasks->reader);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		event_type_free(tasks->types[i]);
	free(tasks->pending);
	buffer_clear(&tasks->texts);
	pthread_mutex_destroy(&tasks->lock);
	free(tasks);
}

const struct rings *tasks_rings(const struct tasks *tasks)
{
	return &tasks->reader.rings;
}

uint64_t tasks_now(const struct tasks *tasks)
{
	return rings_read_clock(&tasks->reader.rings).now_us * 1000;
}

static struct clock_pair read_clocks(const struct tasks *tasks)
{
	uint64_t began = tasks_now(tasks), shortest = UINT64_MAX;
	struct clock_pair best = { 0 };

	for (int reading = 0; reading < CLOCK_READINGS; reading++) {
		struct ring_stats trace = rings_read_clock(tasks->trace_rings);
		uint64_t ended = tasks_now(tasks), took = subtract_or_zero(ended, began);

		if (took < shortest) {
			best = (struct clock_pair){ began + took / 2, trace.now, !trace.now_us };
			shortest = took;
		}
		began = ended;
	}
	return best;
}

void tasks_follow_clock(struct tasks *tasks, const struct rings *rings)
{
	GUARD(&tasks->lock);
	tasks->trace_rings = rings;
	tasks->after = read_clocks(tasks);
}

/* What happened before this daemon came is so old that it would magnify a measured rate's error. */
static uint64_t trace_time_of(const struct tasks *tasks, uint64_t time)
{
	double own_step = (double)subtract_or_zero(tasks->after.own, tasks->before.own);
	double trace_step = (double)subtract_or_zero(tasks->after.trace, tasks->before.trace);
	double rate = own_step > 0 ? trace_step / own_step : 1;
	double age = rate * (double)subtract_or_zero(tasks->after.own, time);

	if (!tasks->trace_rings)
		return time;
	if (time < tasks->before.own && !tasks->before.is_in_ticks)
		return subtract_or_zero(tasks->before.trace, tasks->before.own - time);
	return subtract_or_zero(tasks->after.trace, (uint64_t)MIN(age, 9e18));
}

static void add_text(struct tasks *tasks, size_t kind, struct line text)
{
	const char *end = text.start + text.length;
	const char *slash =
		kind == KIND_EXEC ? memrchr(text.start, '/', (size_t)text.length) : NULL;
	const char *start = slash ? slash + 1 : text.start;
	size_t longest = kind == KIND_MOVE ? PATH_MAX : TASK_NAME_SIZE - 1;

	buffer_add(&tasks->texts, start, MIN((size_t)(end - start), longest));
	buffer_fill(&tasks->texts, 0, 1);
}

static void add_pending(struct tasks *tasks, size_t kind, const struct trace_event *event,
			struct task_sighting task, const char *field)
{
	if (ARRAY_APPEND(tasks->pending, tasks->pending_count,
			 (struct pending){ task, event->timestamp, tasks->texts.size }))
		add_text(tasks, kind,
			 field_string(event_type_field(tasks->types[kind], field), event));
	else
		tasks->out_of_memory = true;
}

static void decode_event(struct tasks *tasks, size_t kind, const struct trace_event *event)
{
	const struct event_type *type = tasks->types[kind];
	struct task_sighting task = { kinds[kind].sighting, event_subject(type, event),
				      .time = event->timestamp };
	uint64_t flags = event_number(type, event, "clone_flags");

	/* Hierarchy 0 is cgroup version 2. */
	if (event_number(type, event, "dst_root"))
		return;
	if (kind == KIND_BIRTH) {
		task.parent = (uint32_t)event_number(type, event, "common_pid");
		task.sibling = flags & CLONE_THREAD ? task.parent : task.pid;
		task.cgroup = flags & CLONE_INTO_CGROUP ? "" : NULL;
		task.time = subtract_or_zero(event->timestamp, CLOCK_SKEW_NS);
	}

	if (kind == KIND_RENAME)
		add_pending(tasks, kind, event,
			    (struct task_sighting){ TASK_FORMERLY, .pid = task.pid }, "oldcomm");
	add_pending(tasks, kind, event, task, kinds[kind].text_field);
}

static void take_event(void *context, const struct trace_event *event)
{
	struct tasks *tasks = context;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (event_is(event, tasks->types[i]))
			decode_event(tasks, i, event);
}

static int compare_pending(const void *first, const void *second)
{
	const struct pending *one = first, *other = second;

	return compare_numbers(one->time, other->time) ?: compare_numbers(one->text, other->text);
}

static void report_pending(struct tasks *tasks)
{
	qsort(tasks->pending, tasks->pending_count, sizeof(*tasks->pending), compare_pending);
	for (size_t i = 0; i < tasks->pending_count; i++) {
		struct task_sighting *task = &tasks->pending[i].sighting;

		*(task->kind == TASK_MOVED ? &task->cgroup : &task->name) =
			tasks->texts.data + tasks->pending[i].text;
		task->trace_time = trace_time_of(tasks, tasks->pending[i].time);
		tasks->found(tasks->context, task);
	}
}

void tasks_collect(struct tasks *tasks)
{
	GUARD(&tasks->lock);
	for (int pass = 0; pass < MOST_PASSES; pass++)
		if (!event_reader_read(&tasks->reader, take_event, tasks))
			break;

	if (tasks->trace_rings) {
		tasks->before = tasks->after;
		tasks->after = read_clocks(tasks);
	}
	tasks->out_of_memory |= tasks->texts.failed;
	if (tasks->pending_count && !tasks->texts.failed)
		report_pending(tasks);

	free(tasks->pending);
	tasks->pending = NULL;
	tasks->pending_count = 0;
	buffer_clear(&tasks->texts);
}

bool tasks_missed_some(struct tasks *tasks)
{
	uint64_t lost;
	bool missed;

	if (tasks->misses_renames)
		tasks_scan_proc(tasks->found, tasks->context, tasks_now(tasks));

	GUARD(&tasks->lock);
	lost = event_reader_lost(&tasks->reader);
	missed = tasks->reader.failed || tasks->out_of_memory || lost != tasks->lost;
	tasks->reader.failed = tasks->out_of_memory = false;
	tasks->lost = lost;
	return missed;
}
