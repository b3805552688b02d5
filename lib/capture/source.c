/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/source.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/thread.h"
#include "kernel/controls.h"
#include "options/settings.h"

/* A task's latest name wins: events outrank the first scan of /proc, which outranks guesses. */
#define TIME_OF_GUESSES 0
#define TIME_OF_FIRST_SCAN 1
/* The kernel keeps mentioning a task for a moment after its exit. */
#define EXIT_GRACE_NS UINT64_C(2000000000)

struct keep_rule {
	uint64_t since;
	const struct counts *wanted;
};

static int store(const struct source *source, struct error *error)
{
	return source->holdings->undo.store(source->holdings->undo.context, error);
}

void source_init(struct source *source, struct holdings *holdings, struct names *names, bool flight,
		 struct progress *progress)
{
	*source = (struct source){ .tracing.fd = -1,
				   .holdings = holdings,
				   .names = names,
				   .flight = flight,
				   .progress = progress };
}

static bool is_buffer(enum instance_role role)
{
	return role == ROLE_BUFFER || role == ROLE_SHARED_BUFFER;
}

static void add_buffer(struct source *source, struct instance *instance, const char *name)
{
	const char *own = strstr(name, BUFFER_SEPARATOR);

	source->buffer_names[source->buffer_count] = own ? own + 1 : ADOPT_TOP;
	source->buffers[source->buffer_count++] = instance;
}

struct instance *source_hold(struct source *source, const char *name, bool borrowed,
			     enum instance_role role, struct error *error)
{
	struct holdings *holdings = source->holdings;
	struct held_instance *entry = &holdings->instances[holdings->instance_count];
	struct instance **instance = &source->held[holdings->instance_count];

	if (!borrowed && instance_check_absent(&source->tracing, name, error) < 0)
		return NULL;

	*entry = (struct held_instance){ .role = role, .borrowed = borrowed };
	text_format(entry->name, sizeof(entry->name), "%s", name);
	holdings->instance_count++;
	if (borrowed)
		*instance = instance_take(&source->tracing, name, 0, true, &holdings->undo, error);
	else if (store(source, error) == 0)
		*instance = instance_create(&source->tracing, name, &holdings->undo, error);

	if (!*instance) {
		holdings->instance_count--;
		store(source, IGNORE_ERROR);
		return NULL;
	}

	entry->id = (*instance)->id;
	if (is_buffer(role))
		add_buffer(source, *instance, entry->name);
	return store(source, error) < 0 ? NULL : *instance;
}

int source_drop_latest(struct source *source, struct error *error)
{
	struct holdings *holdings = source->holdings;
	size_t latest = holdings->instance_count - 1;
	struct instance *instance = source->held[latest];

	source->held[latest] = NULL;
	source->buffer_count -= is_buffer(holdings->instances[latest].role);
	if (instance_release(instance, error) < 0)
		return -1;

	holdings->instance_count--;
	return store(source, error);
}

struct instance *source_top(const struct source *source)
{
	for (size_t i = 0; i < source->holdings->instance_count; i++)
		if (source->held[i] && !source->held[i]->path[0])
			return source->held[i];

	return NULL;
}

static int open_buffer(struct source *source, size_t held, struct error *error)
{
	uint32_t first = source->rings.count;
	uint64_t size;

	if (controls_get_buffer_size(source->held[held], &size, error) < 0 ||
	    rings_open(&source->rings, source->held[held], error) < 0)
		return -1;

	for (uint32_t i = first; i < source->rings.count; i++) {
		source->rings.all[i].size = MAX(size, KIB);
		source->rings.all[i].shared =
			source->holdings->instances[held].role == ROLE_SHARED_BUFFER;
	}

	return 0;
}

static void date_tasks_by_trace(struct source *source)
{
	CLEANUP(buffer_clear) struct buffer clock = { 0 };
	const struct instance *names = source_find(source, ROLE_NAMES);

	if (source->tasks && names && source->rings.count &&
	    control_get(names, "trace_clock", &clock, IGNORE_ERROR) == 0 &&
	    !control_is(source->buffers[0], "trace_clock", buffer_text(&clock)))
		tasks_follow_clock(source->tasks, &source->rings);
}

int source_open_rings(struct source *source, struct error *error)
{
	const struct holdings *holdings = source->holdings;

	/* A latency tracer swaps its buffers, and its result is read as text. */
	for (size_t i = 0; i < holdings->instance_count && !holdings->latency; i++)
		if (source->held[i] && is_buffer(holdings->instances[i].role) &&
		    open_buffer(source, i, error) < 0)
			return -1;

	date_tasks_by_trace(source);
	PROGRESS_SET(source->progress, buffer_size,
		     source->rings.count ? source->rings.all[0].size : 0);
	return 0;
}

static void note_task(void *names, const struct task_sighting *task)
{
	names_note(names, task);
}

static void note_with_cgroup(void *names, const struct task_sighting *task)
{
	names_note(names, task);
	if (task->pid == task->sibling)
		tasks_look_up_cgroup(task->pid, note_task, names);
}

static void guess_name(void *names, const struct task_sighting *task)
{
	names_set(names, task->pid, task->name, TIME_OF_GUESSES);
}

void source_place_tasks(struct source *source)
{
	for (uint32_t pid; (pid = names_take_unplaced(source->names));)
		tasks_look_up_cgroup(pid, note_task, source->names);
}

uint64_t source_now(const struct source *source)
{
	return rings_read_clock(&source->rings).now;
}

uint64_t source_now_at_most(const struct source *source)
{
	return rings_read_clock(&source->rings).now_at_most;
}

void source_warn_of_names(struct source *source, const char *cause)
{
	progress_warn(source->progress, "short-lived tasks may lack their names: %s", cause);
}

void source_watch_tasks(struct source *source, const struct instance *instance)
{
	struct error error;

	source->tasks = tasks_open(instance, note_task, source->names, &error);
	if (!source->tasks)
		source_warn_of_names(source, error.message);
	date_tasks_by_trace(source);
}

void source_scan_tasks(struct source *source)
{
	tasks_scan_proc(note_with_cgroup, source->names, TIME_OF_FIRST_SCAN);
}

void source_scan_tasks_again(struct source *source)
{
	if (source->tasks)
		tasks_collect(source->tasks);
	tasks_scan_proc(note_with_cgroup, source->names,
			source->tasks ? tasks_now(source->tasks) : monotonic_ns());
}

/* While a stopped buffer asks for copies of markers, applications' writes of them can fail. */
static int copy_markers(struct source *source, bool on, struct error *error)
{
	if (!source->marker_copies)
		return 0;
	return control_set(source->marker_copies, COPY_MARKERS_OPTION, on ? "1" : "0", error);
}

int source_set_tracing(struct source *source, bool on, struct error *error)
{
	const struct holdings *holdings = source->holdings;
	int result = on ? 0 : copy_markers(source, false, error);

	for (size_t i = 0; i < holdings->instance_count; i++) {
		enum instance_role role = holdings->instances[i].role;

		if (source->held[i] && (role == ROLE_BUFFER || (role == ROLE_SHARED_BUFFER && on)))
			result |= controls_set_tracing(source->held[i], on, error);
	}

	source->tracing_on = on;
	source->seen_on_at = source_now(source);
	if (on)
		coverage_log_close_hole(source->coverage, HOLE_PAUSED, source_now_at_most(source));
	if (!on || result < 0)
		return result;

	/* A latency tracer measures even while it is off, and keeps only its worst case. */
	if (holdings->latency && holdings->instances[0].role == ROLE_BUFFER)
		return control_set(source->buffers[0], MAX_LATENCY_CONTROL, "0", error);
	return copy_markers(source, true, error);
}

/* Skips an instance that is gone or locked by another session, and drops its undo steps. */
static int take_over_one(struct source *source, size_t index, bool started, struct error *error)
{
	struct holdings *holdings = source->holdings;
	const struct held_instance *entry = &holdings->instances[index];
	struct instance *instance = instance_take(&source->tracing, entry->name, entry->id,
						  entry->borrowed, &holdings->undo, error);

	if (!instance && error->code != ENOENT && error->code != EWOULDBLOCK)
		return -1;

	source->held[index] = instance;
	if (!instance)
		undo_drop_instance(&holdings->undo, entry->name);
	else if (is_buffer(entry->role))
		add_buffer(source, instance, entry->name);
	else if (entry->role == ROLE_NAMES && started)
		source_watch_tasks(source, instance);
	return 0;
}

static int take_over_all(struct source *source, const char *tracefs, bool started,
			 struct error *error)
{
	if (tracing_open(&source->tracing, tracefs, error) < 0)
		return -1;

	for (size_t i = 0; i < source->holdings->instance_count; i++)
		if (take_over_one(source, i, started, error) < 0)
			return -1;

	source->holds_undo = true;
	return 0;
}

int source_resume(struct source *source, const char *tracefs, struct error *error)
{
	if (take_over_all(source, tracefs, true, error) < 0)
		return -1;

	for (size_t i = 0; i < source->holdings->instance_count; i++)
		if (!source->held[i])
			return error_set(error, "something removed or took its instance");
	return source_open_rings(source, error);
}

struct instance *source_find(const struct source *source, enum instance_role role)
{
	for (size_t i = 0; i < source->holdings->instance_count; i++)
		if (source->holdings->instances[i].role == role)
			return source->held[i];
	return NULL;
}

void source_leave(struct source *source)
{
	for (size_t i = 0; i < HOLDINGS_MAX; i++)
		if (source->held[i])
			source->held[i]->borrowed = true;
	source->holds_undo = false;
	source_remove(source, IGNORE_ERROR);
}

int source_take_over(struct source *source, const char *tracefs, bool started, struct error *error)
{
	if (take_over_all(source, tracefs, started, error) < 0)
		return -1;

	for (size_t i = 0; i < source->buffer_count; i++)
		if (!source->buffers[i]->borrowed &&
		    control_is(source->buffers[i], COPY_MARKERS_OPTION, "1"))
			source->marker_copies = source->buffers[i];
	if (source_set_tracing(source, false, error) < 0)
		return -1;

	tasks_scan_proc(guess_name, source->names, TIME_OF_GUESSES);
	return started ? source_open_rings(source, error) : 0;
}

struct formatted source_task_name(struct source *source, uint32_t pid)
{
	struct formatted name = { "<idle>" };
	struct task_state task;

	if (!pid)
		return name;
	if (tasks_get_state(pid, &task))
		return text_printf("%s", task.name);

	if (source->tasks)
		tasks_collect(source->tasks);
	return names_get(source->names, pid, name.text, sizeof(name.text)) ? name :
									     text_printf("<...>");
}

void source_complete_names(struct source *source)
{
	bool missed_some = !source->tasks || tasks_missed_some(source->tasks);
	CLEANUP(buffer_clear) struct buffer saved = { 0 };

	if (source->of_last_boot)
		return;
	if (source->tasks)
		tasks_collect(source->tasks);
	source_place_tasks(source);
	if (names_incomplete(source->names))
		source_warn_of_names(source, "out of memory");
	if (source->tasks && missed_some && !source->flight)
		source_warn_of_names(source, "they came and went faster than they could be noted");
	if (missed_some)
		source_scan_tasks_again(source);

	/* An adopted buffer holds events from before the session. */
	if ((missed_some || !tasks_pids_are_the_kernels() ||
	     source->holdings->instances[0].role == ROLE_SHARED_BUFFER) &&
	    tracing_read(&source->tracing, "saved_cmdlines", &saved, IGNORE_ERROR) == 0)
		names_parse(source->names, buffer_text(&saved), TIME_OF_GUESSES);
}

static bool must_keep_name(void *context, uint32_t pid, uint64_t last_seen)
{
	const struct keep_rule *keep_rule = context;

	return last_seen >= keep_rule->since ||
	       (keep_rule->wanted && counts_get(keep_rule->wanted, pid)) || tasks_pid_lives(pid);
}

void source_forget_dead_tasks(struct source *source, uint64_t time, const struct counts *wanted)
{
	uint64_t now = source->tasks ? tasks_now(source->tasks) : monotonic_ns();
	struct keep_rule keep_rule = { subtract_or_zero(now, monotonic_ns() - time + EXIT_GRACE_NS),
				       wanted };

	names_prune(source->names, must_keep_name, &keep_rule);
}

void source_warn_of_top_level(const struct source *source)
{
	if (top_level_was_used(&source->tracing, &source->top_at_start))
		progress_warn(
			source->progress,
			"something wrote to the top-level buffer or turned it off, and the file lacks that; --markers records applications' markers, and --top also trace_printk() and cyclictest's break");
}

uint64_t source_memory(const struct source *source)
{
	uint64_t total = 0, size;

	for (size_t i = 0; i < HOLDINGS_MAX; i++)
		if (source->held[i] &&
		    controls_get_buffer_size(source->held[i], &size, IGNORE_ERROR) == 0)
			total += size;
	return total * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
}

bool source_is_private(const struct source *source)
{
	const struct holdings *holdings = source->holdings;

	for (size_t i = 0; i < holdings->instance_count; i++)
		if (holdings->instances[i].borrowed)
			return false;

	/* A tracer keeps patching the kernel, and holds modules, until its instance is gone. */
	for (size_t i = 0; i < source->buffer_count; i++)
		if (!control_is(source->buffers[i], "current_tracer", "nop"))
			return false;
	return holdings->undo.count == 0;
}

/* A probe can be removed only after the instances that enable it. The top level unlocks last. */
int source_remove(struct source *source, struct error *error)
{
	const struct holdings *holdings = source->holdings;
	struct coverage_log *coverage = source->coverage;
	int result = 0;

	tasks_close(source->tasks);
	rings_close(&source->rings);
	if (source->holds_undo)
		result |= undo_run(&holdings->undo, &source->tracing, false, error);
	for (size_t i = HOLDINGS_MAX; i--;)
		result |= instance_release(source->held[i], error);
	if (source->holds_undo)
		result |= undo_run(&holdings->undo, &source->tracing, true, error);

	tracing_close(&source->tracing);
	source_init(source, source->holdings, source->names, source->flight, source->progress);
	source->coverage = coverage;
	return result;
}

void source_report_erasure(struct progress *progress)
{
	progress_lose_count(progress);
	progress_warn(progress,
		      "something erased the ring during the recording, as the kernel does when a "
		      "recorded event's module is unloaded; what it held is not counted");
}

void source_report_other_reader(struct progress *progress)
{
	progress_lose_count(progress);
	progress_warn(progress,
		      "something else has read events from the ring, so they are missing");
}
