/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/tasks.h"

#include <event-parse.h>
#include <limits.h>
#include <linux/sched.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/thread.h"
#include "kernel/controls.h"
#include "kernel/events.h"

/*
 * A task may be born on one CPU and renamed on another, whose clock can be a tick behind. Changing
 * to a common clock would take as long as the rest of a session's start.
 */
#define CLOCK_SKEW_NS 10000000

/* A task may be born on a CPU whose ring has just been read, and move on one that is read next. */
#define MOST_PASSES 3

enum { KIND_BIRTH, KIND_RENAME, KIND_EXEC, KIND_EXIT, KIND_MOVE };

static const struct kind {
	const char *system;
	const char *event;
	const char *text_field;
	enum sighting_kind sighting;
} kinds[] = {
	[KIND_BIRTH] = { "task", "task_newtask", "comm", TASK_BORN },
	[KIND_RENAME] = { "task", "task_rename", "newcomm", TASK_RENAMED },
	[KIND_EXEC] = { "sched", "sched_process_exec", "filename", TASK_RENAMED },
	[KIND_EXIT] = { "sched", "sched_process_exit", "comm", TASK_SEEN },
	[KIND_MOVE] = { "cgroup", "cgroup_attach_task", "dst_path", TASK_MOVED },
};

struct decoder {
	int id;
	struct tep_format_field *pid;
	struct tep_format_field *text; /* NULL for a kind that is not recorded */
	struct tep_format_field *actor;
	struct tep_format_field *clone_flags; /* only a birth has them */
	struct tep_format_field *hierarchy;   /* only a move has it; 0 is version 2 */
	bool name_is_path;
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
};

struct tasks {
	pthread_mutex_t lock;
	struct rings rings;
	struct tep_handle *tep;
	struct decoder decoders[ARRAY_SIZE(kinds)];
	struct page_layout layout;
	uint8_t *page;
	uint64_t ring_size;
	uint64_t lost;
	bool read_failed;
	bool misses_renames;
	struct pending *pending;
	size_t pending_count;
	struct buffer texts;
	const struct ring *trace_ring; /* NULL if the clocks are the same */
	struct clock_pair before;      /* the events that are pending lie between these two */
	struct clock_pair after;
	tasks_found_fn *found;
	void *context;
};

/* libtraceevent's parser keeps its state in globals, and sessions start side by side. */
static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;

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

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct formatted event = text_printf("%s:%s", kinds[i].system, kinds[i].event);

		if (is_recorded(instance, i, unused) && strlist_add(&events, event.text) < 0)
			return error_no_memory(error);
	}

	if (controls_reset(instance, error) < 0 || size_ring(instance, ring_size, error) < 0 ||
	    choose_clock(instance, error) < 0 || events_enable(instance, &events, error) < 0)
		return -1;
	return controls_set_tracing(instance, true, error);
}

static int load_decoder(struct tasks *tasks, const struct instance *instance, size_t index,
			struct error *error)
{
	const struct kind *kind = &kinds[index];
	struct decoder *decoder = &tasks->decoders[index];
	struct tep_event *event = NULL;
	CLEANUP(buffer_clear) struct buffer format = { 0 };
	struct formatted path = text_printf("events/%s/%s/format", kind->system, kind->event);

	if (instance_read(instance, path.text, &format, error) < 0)
		return -1;

	tep_parse_format(tasks->tep, &event, format.data, format.size, kind->system);

	if (event) {
		decoder->id = event->id;
		decoder->actor = tep_find_common_field(event, "common_pid");
		decoder->clone_flags = tep_find_field(event, "clone_flags");
		decoder->hierarchy = tep_find_field(event, "dst_root");
		decoder->text = tep_find_field(event, kind->text_field);
		decoder->name_is_path = index == KIND_EXEC;
		decoder->pid = tep_find_field(event, "pid");
		if (!decoder->pid)
			decoder->pid = decoder->actor;
	}

	if (!decoder->text || !decoder->pid)
		return error_set(error, "cannot understand the format of %s", kind->event);
	return 0;
}

static int load_decoders(struct tasks *tasks, const struct instance *instance, struct error *error)
{
	size_t unused = unused_kind(instance);

	tasks->misses_renames = unused == KIND_RENAME;
	GUARD(&parser_lock);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (is_recorded(instance, i, unused) && load_decoder(tasks, instance, i, error) < 0)
			return -1;
	return 0;
}

static int set_up(struct tasks *tasks, const struct instance *instance, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer header_page = { 0 };

	tasks->tep = tep_alloc();
	if (!tasks->tep)
		return error_no_memory(error);

	tep_set_file_bigendian(tasks->tep, tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	if (instance_read_layout(instance, &header_page, &tasks->layout, error) < 0 ||
	    load_decoders(tasks, instance, error) < 0 ||
	    controls_get_buffer_size(instance, &tasks->ring_size, error) < 0)
		return -1;

	tasks->page = malloc(tasks->layout.size);
	if (!tasks->page)
		return error_no_memory(error);

	return rings_open(&tasks->rings, instance, error);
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

	rings_close(&tasks->rings);
	tep_free(tasks->tep);
	free(tasks->pending);
	buffer_clear(&tasks->texts);
	free(tasks->page);
	pthread_mutex_destroy(&tasks->lock);
	free(tasks);
}

const struct rings *tasks_rings(const struct tasks *tasks)
{
	return &tasks->rings;
}

uint64_t tasks_now(const struct tasks *tasks)
{
	struct ring_stats stats;

	ring_get_stats(&tasks->rings.all[0], &stats);
	return stats.now_us * 1000;
}

static struct clock_pair read_clocks(const struct tasks *tasks)
{
	struct ring_stats stats;

	ring_get_stats(tasks->trace_ring, &stats);
	return (struct clock_pair){ tasks_now(tasks), stats.now };
}

void tasks_follow_clock(struct tasks *tasks, const struct ring *ring)
{
	GUARD(&tasks->lock);
	tasks->trace_ring = ring;
	tasks->after = read_clocks(tasks);
}

static uint64_t trace_time_of(const struct tasks *tasks, uint64_t time)
{
	double own_step = (double)subtract_or_zero(tasks->after.own, tasks->before.own);
	double trace_step = (double)subtract_or_zero(tasks->after.trace, tasks->before.trace);
	double rate = own_step > 0 ? trace_step / own_step : 1;
	double age = rate * (double)subtract_or_zero(tasks->after.own, time);

	return tasks->trace_ring ? subtract_or_zero(tasks->after.trace, (uint64_t)MIN(age, 9e18)) :
				   time;
}

/* A field that the event lacks is 0. */
static uint64_t number_of(struct tep_format_field *field, const char *event)
{
	unsigned long long number = 0;

	tep_read_number_field(field, event, &number);
	return number;
}

/* A __data_loc field is a word whose low 16 bits are the string's offset. */
static void add_text(struct tasks *tasks, const struct decoder *decoder, const char *event)
{
	size_t place = (size_t)decoder->text->offset;
	const char *text;

	if (decoder->text->flags & TEP_FIELD_IS_DYNAMIC)
		place = tep_read_number(tasks->tep, event + place, 4) & 0xffff;
	text = decoder->name_is_path ? path_name(event + place) : event + place;
	buffer_add(&tasks->texts, text,
		   strnlen(text, decoder->hierarchy ? PATH_MAX : TASK_NAME_SIZE - 1));
	buffer_fill(&tasks->texts, 0, 1);
}

static void decode_event(struct tasks *tasks, size_t kind, const char *event, uint64_t time)
{
	const struct decoder *decoder = &tasks->decoders[kind];
	struct task_sighting task = { kinds[kind].sighting,
				      (uint32_t)number_of(decoder->pid, event), .time = time };
	uint64_t flags = number_of(decoder->clone_flags, event);
	struct pending *pending;

	if (number_of(decoder->hierarchy, event))
		return;
	if (kind == KIND_BIRTH) {
		task.parent = (uint32_t)number_of(decoder->actor, event);
		task.sibling = flags & CLONE_THREAD ? task.parent : task.pid;
		task.cgroup = flags & CLONE_INTO_CGROUP ? "" : NULL;
		task.time = subtract_or_zero(time, CLOCK_SKEW_NS);
	}

	pending = array_make_room(tasks->pending, tasks->pending_count, sizeof(*pending));
	tasks->read_failed |= !pending;
	if (!pending)
		return;
	tasks->pending = pending;
	pending[tasks->pending_count++] = (struct pending){ task, time, tasks->texts.size };
	add_text(tasks, decoder, event);
}

static void decode_page(struct tasks *tasks)
{
	struct page_cursor cursor;

	for (page_open(&cursor, &tasks->layout, tasks->page); page_next_event(&cursor);)
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
			if (tasks->decoders[i].text &&
			    (uint32_t)tasks->decoders[i].id == page_event_id(&cursor))
				decode_event(tasks, i, (const char *)cursor.event,
					     cursor.timestamp);
}

/* Returns whether they had any pages. */
static bool read_rings(struct tasks *tasks)
{
	bool any = false;

	for (uint32_t cpu = 0; cpu < tasks->rings.count; cpu++) {
		for (size_t pages = 0; pages < tasks->ring_size / tasks->layout.size * 9 / 8 + 2;
		     pages++) {
			ssize_t got =
				ring_read(&tasks->rings.all[cpu], tasks->page, tasks->layout.size);

			tasks->read_failed |= got < 0;
			if (got <= 0)
				break;
			decode_page(tasks);
			any = true;
		}
	}
	return any;
}

static int compare_pending(const void *first, const void *second)
{
	const struct pending *one = first, *other = second;

	return one->time != other->time ? compare_numbers(one->time, other->time) :
					  compare_numbers(one->text, other->text);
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
	for (int pass = 0; pass < MOST_PASSES && read_rings(tasks); pass++)
		continue;

	if (tasks->trace_ring) {
		tasks->before = tasks->after;
		tasks->after = read_clocks(tasks);
	}
	tasks->read_failed |= tasks->texts.failed;
	if (tasks->pending_count && !tasks->texts.failed)
		report_pending(tasks);

	free(tasks->pending);
	tasks->pending = NULL;
	tasks->pending_count = 0;
	buffer_clear(&tasks->texts);
}

bool tasks_missed_some(struct tasks *tasks)
{
	struct ring_stats stats;
	uint64_t lost = 0;
	bool missed = false;

	if (tasks->misses_renames)
		tasks_scan_proc(tasks->found, tasks->context, tasks_now(tasks));

	for (uint32_t cpu = 0; cpu < tasks->rings.count; cpu++) {
		missed |= ring_get_stats(&tasks->rings.all[cpu], &stats) < 0;
		lost += stats.lost;
	}

	GUARD(&tasks->lock);
	missed |= tasks->read_failed || lost != tasks->lost;
	tasks->read_failed = false;
	tasks->lost = lost;

	return missed;
}
