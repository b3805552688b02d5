/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Limits a buffer to the chosen tasks and CPUs. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/io.h"
#include "base/mistakes.h"
#include "base/text.h"
#include "capture/membership.h"
#include "capture/setup.h"
#include "kernel/controls.h"
#include "kernel/task-lists.h"

static int add_threads(const char *process, struct strlist *threads, struct error *error)
{
	struct formatted path = text_printf("/proc/%.16s/task", process);

	if (io_list_directory(AT_FDCWD, path.text, threads) == 0)
		return 0;
	return errno == ENOENT ? error_usage(error, "there is no process %.16s", process) :
				 error_errno(error, "cannot list %s", path.text);
}

/* Processes end all the time, so only a list in which none is left is a mistake. */
static int add_processes(const struct strlist *pids, struct strlist *threads,
			 struct progress *progress, struct error *error)
{
	struct mistakes ended = { 0 };

	for (size_t i = 0; i < pids->count; i++)
		mistakes_note(&ended, add_threads(pids->items[i], threads, error), error);
	if (mistakes_report(&ended, error) == 0)
		return 0;
	if (ended.fatal || !threads->count)
		return -1;

	for (struct line line = { 0 }; progress && text_next_line(error->message, &line);)
		progress_warn(progress, "%.*s; the others are traced", line.length, line.start);
	return 0;
}

/* @progress, for warnings, may be NULL. */
static int list_chosen(const struct settings *settings, const struct buffer_settings *buffer,
		       struct strlist *threads, struct progress *progress, struct error *error)
{
	if (settings_choose_tasks(settings, buffer) && !tasks_pids_are_the_kernels())
		return error_usage(error, "%s cannot work inside a PID namespace",
				   buffer_follows_cgroups(buffer) ? "--cgroup and --unit" :
								    "-F and -P");
	if (buffer_follows_cgroups(buffer))
		return membership_list(settings, buffer, threads, error);

	if (settings->only_command && settings->command_pid &&
	    strlist_add(threads, text_printf("%" PRId64, settings->command_pid).text) < 0)
		return error_no_memory(error);
	return add_processes(&buffer->pids, threads, progress, error);
}

static bool follows_forks(const struct buffer_settings *buffer)
{
	return buffer->children || buffer_follows_cgroups(buffer);
}

/* Following a cgroup writes both lists later, when no undo step can be stored. */
static int note_lists(struct instance *instance, const struct task_lists *lists,
		      struct error *error)
{
	if (control_note(instance, lists->only, error) < 0)
		return -1;
	return control_note(instance, lists->never, error);
}

static int clear_excluded_tasks(struct instance *instance, const struct task_lists *lists,
				struct error *error)
{
	if (!instance_has(instance, lists->never) || control_is(instance, lists->never, ""))
		return 0;
	return controls_set_list(instance, lists->never, &(struct strlist){ 0 }, error);
}

static int limit_tasks(const struct settings *settings, struct instance *instance,
		       const struct buffer_settings *buffer, const struct task_lists *lists,
		       const struct strlist *chosen, struct error *error)
{
	bool adopted = settings->adopt && buffer == &settings->buffers[0] && instance->borrowed;

	if (adopted && !chosen->count)
		return 0;

	if (instance->borrowed && buffer_follows_cgroups(buffer) &&
	    note_lists(instance, lists, error) < 0)
		return -1;

	/* A borrowed buffer may have a list left in it. */
	if (follows_forks(buffer) && control_set(instance, lists->follow, "1", error) < 0)
		return -1;
	return chosen->count || instance->borrowed ?
		       controls_set_list(instance, lists->only, chosen, error) :
		       0;
}

int setup_scope(const struct setup *setup, struct instance *instance,
		const struct buffer_settings *buffer, bool functions, struct error *error)
{
	const struct settings *settings = setup->settings;
	CLEANUP(strlist_clear) struct strlist chosen = { 0 };

	if (list_chosen(settings, buffer, &chosen, setup->capture->progress, error) < 0 ||
	    (buffer->cpus && controls_set_cpus(instance, buffer->cpus, error) < 0) ||
	    limit_tasks(settings, instance, buffer, &event_task_lists, &chosen, error) < 0)
		return -1;

	return functions ? limit_tasks(settings, instance, buffer, &function_task_lists, &chosen,
				       error) :
			   0;
}

static bool has_other_tasks(const struct buffer_settings *one, const struct buffer_settings *other)
{
	return !strlist_equal(&one->pids, &other->pids) || one->children != other->children ||
	       !strlist_equal(&one->cgroups, &other->cgroups) ||
	       !strlist_equal(&one->units, &other->units);
}

int setup_check_pids(const struct settings *settings, const struct settings *before,
		     struct error *error)
{
	for (size_t i = 0; i < settings->buffer_count; i++) {
		const struct buffer_settings *buffer = &settings->buffers[i];
		CLEANUP(strlist_clear) struct strlist threads = { 0 };

		if (has_other_tasks(buffer, &before->buffers[i]) &&
		    (membership_check(buffer, NULL, error) < 0 ||
		     list_chosen(settings, buffer, &threads, NULL, error) < 0))
			return -1;
	}
	return 0;
}

static int replace_tasks(const struct setup *setup, struct instance *instance,
			 const struct buffer_settings *buffer, const struct task_lists *lists,
			 struct error *error)
{
	const struct settings *settings = setup->settings;
	CLEANUP(strlist_clear) struct strlist chosen = { 0 };

	if (list_chosen(settings, buffer, &chosen, setup->capture->progress, error) < 0 ||
	    control_set(instance, lists->follow, follows_forks(buffer) ? "1" : "0", error) < 0 ||
	    controls_set_list(instance, lists->only, &chosen, error) < 0)
		return -1;
	return clear_excluded_tasks(instance, lists, error);
}

/* An unchanged list is not rewritten: its processes may have ended, and left children in it. */
int setup_change_scope(const struct setup *setup, struct instance *instance, size_t buffer,
		       bool functions, struct error *error)
{
	const struct buffer_settings *now = &setup->settings->buffers[buffer];

	if (!has_other_tasks(now, &setup->before->buffers[buffer]))
		return 0;
	if (replace_tasks(setup, instance, now, &event_task_lists, error) < 0)
		return -1;
	return functions ? replace_tasks(setup, instance, now, &function_task_lists, error) : 0;
}
