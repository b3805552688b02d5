/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/tasks.h"

#include <event-parse.h>
#include <sched.h>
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

enum { KIND_BIRTH, KIND_RENAME, KIND_EXEC, KIND_EXIT };

static const struct kind {
	const char *system;
	const char *event;
	const char *name_field;
} kinds[] = {
	[KIND_BIRTH] = { "task", "task_newtask", "comm" },
	[KIND_RENAME] = { "task", "task_rename", "newcomm" },
	[KIND_EXEC] = { "sched", "sched_process_exec", "filename" },
	[KIND_EXIT] = { "sched", "sched_process_exit", "comm" },
};

struct decoder {
	int id;
	struct tep_format_field *pid;
	struct tep_format_field *name; /* NULL for a kind that is not recorded */
	struct tep_format_field *actor;
	struct tep_format_field *clone_flags; /* only a birth has them */
	bool name_is_path;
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

		if (i != unused && strlist_add(&events, event.text) < 0)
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
		decoder->name = tep_find_field(event, kind->name_field);
		decoder->name_is_path = index == KIND_EXEC;
		decoder->pid = tep_find_field(event, "pid");
		if (!decoder->pid)
			decoder->pid = decoder->actor;
	}

	if (!decoder->name || !decoder->pid)
		return error_set(error, "cannot understand the format of %s", kind->event);
	return 0;
}

static int load_decoders(struct tasks *tasks, const struct instance *instance, struct error *error)
{
	size_t unused = unused_kind(instance);

	tasks->misses_renames = unused == KIND_RENAME;
	GUARD(&parser_lock);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (i != unused && load_decoder(tasks, instance, i, error) < 0)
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

static void decode_event(struct tasks *tasks, const struct decoder *decoder, const char *event,
			 uint64_t time)
{
	unsigned long long pid, flags, sibling = 0;
	unsigned long long place = (unsigned long long)decoder->name->offset;
	const char *text;
	char name[16];

	/* A __data_loc field is a word whose low 16 bits are the string's offset. */
	if (decoder->name->flags & TEP_FIELD_IS_DYNAMIC)
		place = tep_read_number(tasks->tep, event + place, 4) & 0xffff;

	text = event + place;
	text_format(name, sizeof(name), "%.15s", decoder->name_is_path ? path_name(text) : text);
	if (tep_read_number_field(decoder->pid, event, &pid) < 0)
		return;

	if (tep_read_number_field(decoder->clone_flags, event, &flags) == 0)
		tep_read_number_field(flags & CLONE_THREAD ? decoder->actor : decoder->pid, event,
				      &sibling);
	if (decoder->clone_flags)
		time = subtract_or_zero(time, CLOCK_SKEW_NS);
	tasks->found(tasks->context,
		     &(struct task_sighting){ (uint32_t)pid, name, time, (uint32_t)sibling });
}

static void decode_page(struct tasks *tasks)
{
	struct page_cursor cursor;

	for (page_open(&cursor, &tasks->layout, tasks->page); page_next_event(&cursor);)
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
			if (tasks->decoders[i].name &&
			    (uint32_t)tasks->decoders[i].id == page_event_id(&cursor))
				decode_event(tasks, &tasks->decoders[i], (const char *)cursor.event,
					     cursor.timestamp);
}

void tasks_collect(struct tasks *tasks)
{
	GUARD(&tasks->lock);

	for (uint32_t cpu = 0; cpu < tasks->rings.count; cpu++) {
		for (size_t pages = 0; pages < tasks->ring_size / tasks->layout.size * 9 / 8 + 2;
		     pages++) {
			ssize_t got =
				ring_read(&tasks->rings.all[cpu], tasks->page, tasks->layout.size);

			tasks->read_failed |= got < 0;
			if (got <= 0)
				break;
			decode_page(tasks);
		}
	}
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
