/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "query/task-choice.h"

#include <fnmatch.h>

/* The kernel cuts a name off there. */
#define LONGEST_NAME 15

static bool is_called(const struct task *task, const char *name)
{
	if (!task || !*task->name)
		return false;
	if (strlen(task->name) == LONGEST_NAME && text_starts_with(name, task->name))
		return true;
	return strcmp(name, task->name) == 0 || fnmatch(name, task->name, 0) == 0;
}

static int add_named(const struct trace_set *set, const char *flag, const char *name,
		     struct counts *pids, struct error *error)
{
	const struct task_table *table = trace_set_tasks(set);
	const struct set_times *times = trace_set_times(set);
	struct suggestion suggestion = { .typed = name };
	size_t count, found = 0;
	const struct task *tasks = task_table_all(table, &count);

	for (const struct task *task = tasks; task < tasks + count; task++) {
		bool is_first = task == tasks || task[-1].pid != task->pid;
		uint64_t time = MIN(task->until - 1, times->last);

		if (task->until <= times->first || (task->from > times->last && !is_first))
			continue;
		if (!is_called(task, name) &&
		    !is_called(task_table_find(table, (int32_t)task->process, time), name))
			suggestion_offer(&suggestion, task->name);
		else if (!counts_add(pids, task->pid))
			return error_no_memory(error);
		else
			found++;
	}
	if (found)
		return 0;

	error_usage(error, "%s %.64s: the trace has no task of that name", flag, name);
	return suggestion.best ? error_append(error, " (did you mean %s?)", suggestion.best) : -1;
}

int task_choice_find_pids(const struct trace_set *set, const char *flag,
			  const struct strlist *tasks, struct counts *pids, struct error *error)
{
	for (size_t i = 0; i < tasks->count; i++) {
		char *end;
		unsigned long pid = strtoul(tasks->items[i], &end, 10);

		if (*end && add_named(set, flag, tasks->items[i], pids, error) < 0)
			return -1;
		if (!*end && !counts_add(pids, (uint32_t)pid))
			return error_no_memory(error);
	}
	return 0;
}
