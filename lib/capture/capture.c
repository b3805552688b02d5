/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/capture.h"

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
	const struct counts *kept;
};

static int store(const struct capture *capture, struct error *error)
{
	return capture->holdings->undo.store(capture->holdings->undo.context, error);
}

void capture_init(struct capture *capture, struct holdings *holdings, struct names *names,
		  bool flight, struct progress *progress)
{
	*capture = (struct capture){ .tracing.fd = -1,
				     .holdings = holdings,
				     .names = names,
				     .flight = flight,
				     .progress = progress };
}

static bool is_buffer(enum instance_role role)
{
	return role == ROLE_BUFFER || role == ROLE_SHARED_BUFFER;
}

static void add_buffer(struct capture *capture, struct instance *instance, const char *name)
{
	const char *own = strstr(name, BUFFER_SEPARATOR);

	capture->buffer_names[capture->buffer_count] = own ? own + 1 : ADOPT_TOP;
	capture->buffers[capture->buffer_count++] = instance;
}

struct instance *capture_hold(struct capture *capture, const char *name, bool borrowed,
			      enum instance_role role, struct error *error)
{
	struct holdings *holdings = capture->holdings;
	struct held_instance *entry = &holdings->instances[holdings->instance_count];
	struct instance **instance = &capture->held[holdings->instance_count];

	if (!borrowed && instance_check_absent(&capture->tracing, name, error) < 0)
		return NULL;

	*entry = (struct held_instance){ .role = role, .borrowed = borrowed };
	text_format(entry->name, sizeof(entry->name), "%s", name);
	holdings->instance_count++;
	if (borrowed)
		*instance = instance_take(&capture->tracing, name, 0, true, &holdings->undo, error);
	else if (store(capture, error) == 0)
		*instance = instance_create(&capture->tracing, name, &holdings->undo, error);

	if (!*instance) {
		holdings->instance_count--;
		store(capture, IGNORE_ERROR);
		return NULL;
	}

	entry->id = (*instance)->id;
	if (is_buffer(role))
		add_buffer(capture, *instance, entry->name);
	return store(capture, error) < 0 ? NULL : *instance;
}

int capture_drop_latest(struct capture *capture, struct error *error)
{
	struct holdings *holdings = capture->holdings;
	size_t latest = holdings->instance_count - 1;
	struct instance *instance = capture->held[latest];

	capture->held[latest] = NULL;
	capture->buffer_count -= is_buffer(holdings->instances[latest].role);
	if (instance_release(instance, error) < 0)
		return -1;

	holdings->instance_count--;
	return store(capture, error);
}

struct instance *capture_top(const struct capture *capture)
{
	for (size_t i = 0; i < capture->holdings->instance_count; i++)
		if (capture->held[i] && !capture->held[i]->path[0])
			return capture->held[i];

	return NULL;
}

static int open_buffer(struct capture *capture, size_t held, struct error *error)
{
	uint32_t first = capture->rings.count;
	uint64_t size;

	if (controls_get_buffer_size(capture->held[held], &size, error) < 0 ||
	    rings_open(&capture->rings, capture->held[held], error) < 0)
		return -1;

	for (uint32_t i = first; i < capture->rings.count; i++) {
		capture->rings.all[i].size = MAX(size, KIB);
		capture->rings.all[i].shared =
			capture->holdings->instances[held].role == ROLE_SHARED_BUFFER;
	}

	return 0;
}

static void date_tasks_by_trace(struct capture *capture)
{
	CLEANUP(buffer_clear) struct buffer clock = { 0 };
	const struct instance *names = capture_find(capture, ROLE_NAMES);

	if (capture->tasks && names && capture->rings.count &&
	    control_get(names, "trace_clock", &clock, IGNORE_ERROR) == 0 &&
	    !control_is(capture->buffers[0], "trace_clock", buffer_text(&clock)))
		tasks_follow_clock(capture->tasks, &capture->rings);
}

int capture_open_rings(struct capture *capture, struct error *error)
{
	const struct holdings *holdings = capture->holdings;

	/* A latency tracer swaps its buffers, and its result is read as text. */
	for (size_t i = 0; i < holdings->instance_count && !holdings->latency; i++)
		if (capture->held[i] && is_buffer(holdings->instances[i].role) &&
		    open_buffer(capture, i, error) < 0)
			return -1;

	date_tasks_by_trace(capture);
	PROGRESS_SET(capture->progress, buffer_size,
		     capture->rings.count ? capture->rings.all[0].size : 0);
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

void capture_place_tasks(struct capture *capture)
{
	for (uint32_t pid; (pid = names_take_unplaced(capture->names));)
		tasks_look_up_cgroup(pid, note_task, capture->names);
}

uint64_t capture_now(const struct capture *capture)
{
	return rings_read_clock(&capture->rings).now;
}

uint64_t capture_now_at_most(const struct capture *capture)
{
	return rings_read_clock(&capture->rings).now_at_most;
}

void capture_warn_of_names(struct capture *capture, const char *cause)
{
	progress_warn(capture->progress, "short-lived tasks may lack their names: %s", cause);
}

void capture_watch_tasks(struct capture *capture, const struct instance *instance)
{
	struct error error;

	capture->tasks = tasks_open(instance, note_task, capture->names, &error);
	if (!capture->tasks)
		capture_warn_of_names(capture, error.message);
	date_tasks_by_trace(capture);
}

int capture_open_mappings(struct capture *capture, struct error *error)
{
	const struct instance *instance = capture_find(capture, ROLE_MAPPINGS);

	if (!instance)
		return 0;
	capture->mappings = mapping_watch_open(instance, capture->names, capture->progress, error);
	return capture->mappings ? 0 : -1;
}

void capture_scan_tasks(struct capture *capture)
{
	tasks_scan_proc(note_with_cgroup, capture->names, TIME_OF_FIRST_SCAN);
}

void capture_scan_tasks_again(struct capture *capture)
{
	if (capture->tasks)
		tasks_collect(capture->tasks);
	tasks_scan_proc(note_with_cgroup, capture->names,
			capture->tasks ? tasks_now(capture->tasks) : monotonic_ns());
}

/* While a stopped buffer asks for copies of markers, applications' writes of them can fail. */
static int copy_markers(struct capture *capture, bool on, struct error *error)
{
	if (!capture->marker_copies)
		return 0;
	return control_set(capture->marker_copies, COPY_MARKERS_OPTION, on ? "1" : "0", error);
}

int capture_set_tracing(struct capture *capture, bool on, struct error *error)
{
	const struct holdings *holdings = capture->holdings;
	int result = on ? 0 : copy_markers(capture, false, error);

	for (size_t i = 0; i < holdings->instance_count; i++) {
		enum instance_role role = holdings->instances[i].role;

		if (capture->held[i] && (role == ROLE_BUFFER || (role == ROLE_SHARED_BUFFER && on)))
			result |= controls_set_tracing(capture->held[i], on, error);
	}

	capture->tracing_on = on;
	capture->seen_on_at = capture_now(capture);
	if (on)
		coverage_log_close_hole(capture->coverage, HOLE_PAUSED,
					capture_now_at_most(capture));
	if (!on || result < 0)
		return result;

	/* A latency tracer measures even while it is off, and keeps only its worst case. */
	if (holdings->latency && holdings->instances[0].role == ROLE_BUFFER)
		return control_set(capture->buffers[0], MAX_LATENCY_CONTROL, "0", error);
	return copy_markers(capture, true, error);
}

/* Skips an instance that is gone or locked by another session, and drops its undo steps. */
static int take_over_one(struct capture *capture, size_t index, bool started, struct error *error)
{
	struct holdings *holdings = capture->holdings;
	const struct held_instance *entry = &holdings->instances[index];
	struct instance *instance = instance_take(&capture->tracing, entry->name, entry->id,
						  entry->borrowed, &holdings->undo, error);

	if (!instance && error->code != ENOENT && error->code != EWOULDBLOCK)
		return -1;

	capture->held[index] = instance;
	if (!instance)
		undo_drop_instance(&holdings->undo, entry->name);
	else if (is_buffer(entry->role))
		add_buffer(capture, instance, entry->name);
	else if (entry->role == ROLE_NAMES && started)
		capture_watch_tasks(capture, instance);
	return 0;
}

static int take_over_all(struct capture *capture, const char *tracefs, bool started,
			 struct error *error)
{
	if (tracing_open(&capture->tracing, tracefs, error) < 0)
		return -1;

	for (size_t i = 0; i < capture->holdings->instance_count; i++)
		if (take_over_one(capture, i, started, error) < 0)
			return -1;

	capture->holds_undo = true;
	return 0;
}

int capture_resume(struct capture *capture, const char *tracefs, struct error *error)
{
	if (take_over_all(capture, tracefs, true, error) < 0)
		return -1;

	for (size_t i = 0; i < capture->holdings->instance_count; i++)
		if (!capture->held[i])
			return error_set(error, "something removed or took its instance");
	return capture_open_mappings(capture, error) < 0 ? -1 : capture_open_rings(capture, error);
}

struct instance *capture_find(const struct capture *capture, enum instance_role role)
{
	for (size_t i = 0; i < capture->holdings->instance_count; i++)
		if (capture->holdings->instances[i].role == role)
			return capture->held[i];
	return NULL;
}

void capture_leave(struct capture *capture)
{
	for (size_t i = 0; i < HOLDINGS_MAX; i++)
		if (capture->held[i])
			capture->held[i]->borrowed = true;
	capture->holds_undo = false;
	capture_remove(capture, IGNORE_ERROR);
}

int capture_take_over(struct capture *capture, const char *tracefs, bool started,
		      struct error *error)
{
	if (take_over_all(capture, tracefs, started, error) < 0)
		return -1;

	for (size_t i = 0; i < capture->buffer_count; i++)
		if (!capture->buffers[i]->borrowed &&
		    control_is(capture->buffers[i], COPY_MARKERS_OPTION, "1"))
			capture->marker_copies = capture->buffers[i];
	if (capture_set_tracing(capture, false, error) < 0)
		return -1;

	tasks_scan_proc(guess_name, capture->names, TIME_OF_GUESSES);
	if (started)
		capture_open_mappings(capture, IGNORE_ERROR);
	return started ? capture_open_rings(capture, error) : 0;
}

struct formatted capture_task_name(struct capture *capture, uint32_t pid)
{
	struct formatted name = { "<idle>" };
	struct task_state task;

	if (!pid)
		return name;
	if (tasks_get_state(pid, &task))
		return text_printf("%s", task.name);

	if (capture->tasks)
		tasks_collect(capture->tasks);
	return names_get(capture->names, pid, name.text, sizeof(name.text)) ? name :
									      text_printf("<...>");
}

void capture_complete_names(struct capture *capture)
{
	bool missed_some = !capture->tasks || tasks_missed_some(capture->tasks);
	CLEANUP(buffer_clear) struct buffer saved = { 0 };

	if (capture->of_last_boot)
		return;
	if (capture->tasks)
		tasks_collect(capture->tasks);
	capture_place_tasks(capture);
	mapping_watch_catch_up(capture->mappings);
	if (names_incomplete(capture->names))
		capture_warn_of_names(capture, "out of memory");
	if (capture->tasks && missed_some && !capture->flight)
		capture_warn_of_names(capture,
				      "they came and went faster than they could be noted");
	if (missed_some)
		capture_scan_tasks_again(capture);

	/* An adopted buffer holds events from before the session. */
	if ((missed_some || !tasks_pids_are_the_kernels() ||
	     capture->holdings->instances[0].role == ROLE_SHARED_BUFFER) &&
	    tracing_read(&capture->tracing, "saved_cmdlines", &saved, IGNORE_ERROR) == 0)
		names_parse(capture->names, buffer_text(&saved), TIME_OF_GUESSES);
}

static bool must_keep_name(void *context, uint32_t pid, uint64_t last_seen)
{
	const struct keep_rule *keep_rule = context;

	return last_seen >= keep_rule->since ||
	       (keep_rule->kept && counts_get(keep_rule->kept, pid)) || tasks_pid_lives(pid);
}

void capture_forget_dead_tasks(struct capture *capture, uint64_t time, const struct counts *kept)
{
	uint64_t now = capture->tasks ? tasks_now(capture->tasks) : monotonic_ns();
	struct keep_rule keep_rule = { subtract_or_zero(now, monotonic_ns() - time + EXIT_GRACE_NS),
				       kept };

	names_prune(capture->names, must_keep_name, &keep_rule);
}

void capture_warn_of_top_level(const struct capture *capture)
{
	if (top_level_was_used(&capture->tracing, &capture->top_at_start))
		progress_warn(
			capture->progress,
			"something wrote to the top-level buffer or turned it off, and the file lacks that; --markers records applications' markers, and --top also trace_printk() and cyclictest's break");
}

uint64_t capture_memory(const struct capture *capture)
{
	uint64_t total = 0, size;

	for (size_t i = 0; i < HOLDINGS_MAX; i++)
		if (capture->held[i] &&
		    controls_get_buffer_size(capture->held[i], &size, IGNORE_ERROR) == 0)
			total += size;
	return total * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
}

bool capture_is_private(const struct capture *capture)
{
	const struct holdings *holdings = capture->holdings;

	for (size_t i = 0; i < holdings->instance_count; i++)
		if (holdings->instances[i].borrowed)
			return false;

	/* A tracer keeps patching the kernel, and holds modules, until its instance is gone. */
	for (size_t i = 0; i < capture->buffer_count; i++)
		if (!control_is(capture->buffers[i], "current_tracer", "nop"))
			return false;

	/* A stack trigger, such as the preset's, acts only in its own instance. */
	for (size_t i = 0; i < holdings->undo.count; i++)
		if (!text_starts_with(holdings->undo.steps[i].text, "!stacktrace"))
			return false;
	return true;
}

/*
 * Restoring set_graph_function frees a table that a running graph tracer reads, and on some kernels
 * does not wait for it. That can panic. A borrowed buffer's tracer comes earlier in the undo log.
 */
static void stop_graph_tracers(const struct capture *capture)
{
	for (size_t i = 0; i < capture->buffer_count; i++)
		if (!capture->buffers[i]->borrowed &&
		    control_is(capture->buffers[i], "current_tracer", "function_graph"))
			control_set(capture->buffers[i], "current_tracer", "nop", IGNORE_ERROR);
}

/* A probe can be removed only after the instances that enable it. The top level unlocks last. */
int capture_remove(struct capture *capture, struct error *error)
{
	const struct holdings *holdings = capture->holdings;
	struct coverage_log *coverage = capture->coverage;
	int result = 0;

	mapping_watch_free(capture->mappings);
	tasks_close(capture->tasks);
	rings_close(&capture->rings);
	stop_graph_tracers(capture);
	if (capture->holds_undo)
		result |= undo_run(&holdings->undo, &capture->tracing, false, error);
	for (size_t i = HOLDINGS_MAX; i--;)
		result |= instance_release(capture->held[i], error);
	if (capture->holds_undo)
		result |= undo_run(&holdings->undo, &capture->tracing, true, error);

	tracing_close(&capture->tracing);
	capture_init(capture, capture->holdings, capture->names, capture->flight,
		     capture->progress);
	capture->coverage = coverage;
	return result;
}

void capture_report_erasure(struct progress *progress)
{
	progress_lose_count(progress);
	progress_warn(progress,
		      "something erased the ring during the recording, as the kernel does when a "
		      "recorded event's module is unloaded; what it held is not counted");
}

void capture_report_other_reader(struct progress *progress)
{
	progress_lose_count(progress);
	progress_warn(progress,
		      "something else has read events from the ring, so they are missing");
}
