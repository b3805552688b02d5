/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/task-lists.h"

#include <inttypes.h>

#include "base/text.h"
#include "kernel/controls.h"
#include "kernel/tasks.h"

/* The kernel gives the pids below this out only once. */
#define RESERVED_PIDS 300
#define HIGHEST_DEFAULT_PID 32767

const struct task_lists event_task_lists = { "set_event_pid", "set_event_notrace_pid",
					     "options/event-fork" };
const struct task_lists function_task_lists = { "set_ftrace_pid", "set_ftrace_notrace_pid",
						"options/function-fork" };

int task_list_read(const struct instance *instance, const char *file, struct strlist *pids,
		   struct error *error)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	if (control_get(instance, file, &text, error) < 0)
		return -1;
	if (strlist_add_split(pids, buffer_text(&text), "\n") < 0)
		return error_no_memory(error);

	strlist_sort_unique(pids);
	return 0;
}

int task_list_append(const struct instance *instance, const char *file, const struct strlist *pids,
		     struct error *error)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	struct formatted path = text_printf("%s%s", instance->path, file);

	strlist_join(pids, "", "\n", &text);
	if (text.failed)
		return error_no_memory(error);
	if (text.size && tracing_write(instance->tracing, path.text, text.data, true) < 0)
		return error_errno(error, "cannot add to %s in tracefs", path.text);
	return 0;
}

static bool is_listed(const struct instance *instance, const char *file, uint32_t pid)
{
	CLEANUP(strlist_clear) struct strlist pids = { 0 };

	task_list_read(instance, file, &pids, IGNORE_ERROR);
	return strlist_sorted_contains(&pids, text_printf("%" PRIu32, pid).text);
}

bool task_list_has(const struct instance *instance, const struct task_lists *lists, uint32_t pid)
{
	return is_listed(instance, lists->only, pid) && !is_listed(instance, lists->never, pid);
}

uint32_t task_list_placeholder(void)
{
	uint32_t pid = HIGHEST_DEFAULT_PID;

	for (uint32_t reserved = 2; reserved < RESERVED_PIDS; reserved++)
		if (!tasks_pid_lives(reserved))
			return reserved;

	/* On a large machine, the kernel's own threads have all of those. */
	while (pid > RESERVED_PIDS && tasks_pid_lives(pid))
		pid--;
	return pid;
}
