/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Limits a buffer to the chosen tasks and CPUs, and keeps the recorder's own threads out. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/io.h"
#include "base/mistakes.h"
#include "base/text.h"
#include "capture/setup.h"
#include "kernel/controls.h"

/* Events and functions each have their own lists of tasks, and their own option to follow forks. */
struct task_controls {
	const char *only;
	const char *never;
	const char *follow;
};

static const struct task_controls for_events = { "set_event_pid", "set_event_notrace_pid",
						 "options/event-fork" };
static const struct task_controls for_functions = { "set_ftrace_pid", "set_ftrace_notrace_pid",
						    "options/function-fork" };

static int add_threads(const char *process, struct strlist *threads, struct error *error)
{
	char path[64];

	text_format(path, sizeof(path), "/proc/%.16s/task", process);
	if (io_list_directory(AT_FDCWD, path, threads) == 0)
		return 0;
	return errno == ENOENT ? error_usage(error, "there is no process %.16s", process) :
				 error_errno(error, "cannot list %s", path);
}

static int add_pid(int64_t pid, struct strlist *threads, struct error *error)
{
	char text[32];

	text_format(text, sizeof(text), "%" PRId64, pid);
	return pid && strlist_add(threads, text) < 0 ? error_no_memory(error) : 0;
}

static int list_wanted(const struct settings *settings, const struct buffer_settings *buffer,
		       struct strlist *threads, struct error *error)
{
	struct mistakes mistakes = { 0 };

	if ((settings->only_command || buffer->pids.count) && !tasks_pids_are_the_kernels())
		return error_usage(error, "-F and -P cannot work inside a PID namespace");

	for (size_t i = 0; i < buffer->pids.count; i++)
		mistakes_note(&mistakes, add_threads(buffer->pids.items[i], threads, error), error);
	if (settings->only_command)
		mistakes_note(&mistakes, add_pid(settings->command_pid, threads, error), error);
	return mistakes_report(&mistakes, error);
}

/* Following forks covers the daemon's later threads. The client has forked already. */
static int keep_recorder_out(const struct settings *settings, struct instance *instance,
			     const struct task_controls *controls, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist threads = { 0 };

	if (settings->trace_recorder || !instance_has(instance, controls->never) ||
	    !tasks_pids_are_the_kernels())
		return 0;

	if (control_set(instance, controls->follow, "1", error) == 0 &&
	    add_threads("self", &threads, error) == 0 &&
	    add_pid(settings->client_pid, &threads, error) == 0)
		return controls_set_list(instance, controls->never, &threads, error);
	return -1;
}

static int limit_tasks(const struct settings *settings, struct instance *instance,
		       const struct buffer_settings *buffer, const struct task_controls *controls,
		       const struct strlist *wanted, struct error *error)
{
	bool adopted = settings->adopt && buffer == &settings->buffers[0] && instance->borrowed;

	if (adopted && !wanted->count)
		return 0;

	/* A borrowed buffer may have a list left in it. */
	if (buffer->children && control_set(instance, controls->follow, "1", error) < 0)
		return -1;
	if ((wanted->count || instance->borrowed) &&
	    controls_set_list(instance, controls->only, wanted, error) < 0)
		return -1;
	return wanted->count ? 0 : keep_recorder_out(settings, instance, controls, error);
}

int setup_scope(const struct settings *settings, struct instance *instance,
		const struct buffer_settings *buffer, bool functions, struct error *error)
{
	CLEANUP(strlist_clear) struct strlist wanted = { 0 };

	if (list_wanted(settings, buffer, &wanted, error) < 0 ||
	    (buffer->cpus && controls_set_cpus(instance, buffer->cpus, error) < 0) ||
	    limit_tasks(settings, instance, buffer, &for_events, &wanted, error) < 0)
		return -1;

	return functions ? limit_tasks(settings, instance, buffer, &for_functions, &wanted, error) :
			   0;
}

static bool has_other_tasks(const struct buffer_settings *one, const struct buffer_settings *other)
{
	return !strlist_equal(&one->pids, &other->pids) || one->children != other->children;
}

int setup_check_pids(const struct settings *settings, const struct settings *before,
		     struct error *error)
{
	CLEANUP(strlist_clear) struct strlist threads = { 0 };

	for (size_t i = 0; i < settings->buffer_count; i++)
		if (has_other_tasks(&settings->buffers[i], &before->buffers[i]) &&
		    list_wanted(settings, &settings->buffers[i], &threads, error) < 0)
			return -1;
	return 0;
}

static int replace_tasks(const struct settings *settings, struct instance *instance,
			 const struct buffer_settings *buffer, const struct task_controls *controls,
			 struct error *error)
{
	CLEANUP(strlist_clear) struct strlist wanted = { 0 };

	if (list_wanted(settings, buffer, &wanted, error) < 0 ||
	    control_set(instance, controls->follow, buffer->children ? "1" : "0", error) < 0 ||
	    controls_set_list(instance, controls->only, &wanted, error) < 0)
		return -1;
	if (!wanted.count)
		return keep_recorder_out(settings, instance, controls, error);
	return instance_has(instance, controls->never) ?
		       controls_set_list(instance, controls->never, &(struct strlist){ 0 }, error) :
		       0;
}

/* A list that stays is left alone: its processes may have ended, and their children joined it. */
static int limit_tasks_again(const struct setup *setup, struct instance *instance, size_t index,
			     const struct task_controls *controls, struct error *error)
{
	const struct settings *settings = setup->settings;
	const struct buffer_settings *buffer = &settings->buffers[index];

	if (has_other_tasks(buffer, &setup->before->buffers[index]))
		return replace_tasks(settings, instance, buffer, controls, error);
	if (buffer->pids.count || settings->only_command || (settings->adopt && instance->borrowed))
		return 0;
	return keep_recorder_out(settings, instance, controls, error);
}

int setup_scope_again(const struct setup *setup, struct instance *instance, size_t buffer,
		      bool functions, struct error *error)
{
	if (limit_tasks_again(setup, instance, buffer, &for_events, error) < 0)
		return -1;
	return functions ? limit_tasks_again(setup, instance, buffer, &for_functions, error) : 0;
}
