/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/named-task.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"

#define MOST_ANCESTORS 64

struct task {
	uint32_t id;
	uint32_t parent;
	uint32_t real_uid;
	uint32_t effective_uid;
	uint32_t own_id;    /* in its own PID namespace */
	unsigned int depth; /* of that namespace; 0 for the initial one */
};

/* Returns how many numbers follow @label on its line, and gives up to @most of them. */
static unsigned int read_numbers(const char *status, const char *label, uint32_t *numbers,
				 unsigned int most)
{
	const char *at = strstr(status, label);
	unsigned int count = 0;
	char *end;

	for (at = at ? at + strlen(label) : ""; *at == '\t' && count < most; at = end)
		numbers[count++] = (uint32_t)strtoul(at, &end, 10);
	return count;
}

/* The kernel escapes a newline in a task's name, so a name cannot pose as a line. */
static bool read_task(uint32_t id, struct task *task)
{
	CLEANUP(buffer_clear) struct buffer status = { 0 };
	uint32_t uids[2], ids[40] = { id };
	unsigned int levels;

	*task = (struct task){ .id = id };
	if (io_read_file(AT_FDCWD, text_printf("/proc/%" PRIu32 "/status", id).text, &status, MIB) <
		    0 ||
	    read_numbers(buffer_text(&status), "\nUid:", uids, 2) < 2)
		return false;

	read_numbers(buffer_text(&status), "\nPPid:", &task->parent, 1);
	levels = read_numbers(buffer_text(&status), "\nNSpid:", ids, ARRAY_SIZE(ids));
	task->real_uid = uids[0];
	task->effective_uid = uids[1];
	task->depth = levels ? levels - 1 : 0;
	task->own_id = ids[task->depth];
	return true;
}

static bool is_of_user(const struct task *task, uint32_t uid)
{
	return uid == 0 || task->real_uid == uid || task->effective_uid == uid;
}

static bool find_thread(const struct task *process, uint32_t number, struct task *found)
{
	CLEANUP(strlist_clear) struct strlist threads = { 0 };

	io_list_directory(AT_FDCWD, text_printf("/proc/%" PRIu32 "/task", process->id).text,
			  &threads);
	for (size_t i = 0; i < threads.count; i++)
		if (read_task((uint32_t)strtoul(threads.items[i], NULL, 10), found) &&
		    found->own_id == number)
			return true;
	return false;
}

static bool find_ancestor(const struct task *process, uint32_t number, struct task *found)
{
	*found = *process;
	for (int i = 0; i < MOST_ANCESTORS && read_task(found->parent, found); i++)
		if (found->depth == process->depth && found->own_id == number)
			return true;
	return false;
}

uint32_t named_task_find(uint32_t caller, uint32_t uid, uint32_t number)
{
	struct task process, task;
	bool found;

	if (!read_task(caller, &process) || !is_of_user(&process, uid))
		return 0;

	if (process.depth)
		found = find_thread(&process, number, &task) ||
			find_ancestor(&process, number, &task);
	else
		found = read_task(number, &task);
	return found && is_of_user(&task, uid) ? task.id : 0;
}
