/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "kernel/cgroup.h"
#include "kernel/tasks.h"

#define INITIAL_PID_NAMESPACE_INODE 0xeffffffcU

bool tasks_pids_are_the_kernels(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) < 0 ||
	       status.st_ino == INITIAL_PID_NAMESPACE_INODE;
}

bool tasks_pid_lives(uint32_t pid)
{
	/* getpgid() takes a thread's id too, and needs no permission. */
	return getpgid((pid_t)pid) >= 0 && tasks_pids_are_the_kernels();
}

/* /proc adds a worker's latest work to its name, as in "kworker/0:1-events". Events do not. */
static bool read_name(const char *path, struct buffer *name)
{
	char *number;

	if (io_read_file(AT_FDCWD, path, name, KIB) < 0 || !name->size)
		return false;

	buffer_truncate(name, name->size - 1);
	number = text_starts_with(name->data, "kworker/") ? strchr(name->data, ':') : NULL;
	if (number)
		number[strcspn(number, "-+")] = '\0';
	return true;
}

bool tasks_get_state(uint32_t pid, struct task_state *state)
{
	CLEANUP(buffer_clear) struct buffer status = { 0 }, name = { 0 };

	*state = (struct task_state){ 0 };
	if (!tasks_pids_are_the_kernels() ||
	    io_read_file(AT_FDCWD, text_printf("/proc/%" PRIu32 "/status", pid).text, &status,
			 MIB) < 0 ||
	    !read_name(text_printf("/proc/%" PRIu32 "/comm", pid).text, &name))
		return false;

	text_format(state->name, sizeof(state->name), "%s", name.data);
	text_find_number(buffer_text(&status), "Tgid:\t", &state->process);
	text_find_number(buffer_text(&status), "Threads:\t", &state->threads);
	state->exited = strstr(buffer_text(&status), "\nState:\tZ") ||
			strstr(buffer_text(&status), "\nState:\tX");
	return true;
}

void tasks_look_up_cgroup(uint32_t pid, tasks_found_fn *found, void *context)
{
	char path[PATH_MAX];

	if (tasks_pids_are_the_kernels() && cgroup_of_task(text_printf("%" PRIu32, pid).text, path))
		found(context, &(struct task_sighting){ .pid = pid, .cgroup = path });
}

/* A task that cannot be read has ended, and its exit event names it. */
static void scan_process(const char *pid, tasks_found_fn *found, void *context, uint64_t time)
{
	CLEANUP(strlist_clear) struct strlist threads = { 0 };

	io_list_directory(AT_FDCWD, text_printf("/proc/%s/task", pid).text, &threads);

	for (size_t i = 0; i < threads.count; i++) {
		CLEANUP(buffer_clear) struct buffer name = { 0 };
		struct formatted path = text_printf("/proc/%s/task/%s/comm", pid, threads.items[i]);

		if (read_name(path.text, &name))
			found(context, &(struct task_sighting){
					       .pid = (uint32_t)strtoul(threads.items[i], NULL, 10),
					       .name = name.data,
					       .time = time,
					       .sibling = (uint32_t)strtoul(pid, NULL, 10),
				       });
	}
}

void tasks_scan_proc(tasks_found_fn *found, void *context, uint64_t time)
{
	CLEANUP(strlist_clear) struct strlist entries = { 0 };

	if (tasks_pids_are_the_kernels())
		io_list_directory(AT_FDCWD, "/proc", &entries);

	for (size_t i = 0; i < entries.count; i++)
		if (isdigit((unsigned char)entries.items[i][0]))
			scan_process(entries.items[i], found, context, time);
}

int tasks_list_own(int64_t client_pid, struct strlist *threads, struct error *error)
{
	if (io_list_directory(AT_FDCWD, "/proc/self/task", threads) < 0)
		return error_errno(error, "cannot list /proc/self/task");
	if (client_pid && strlist_add(threads, text_printf("%" PRId64, client_pid).text) < 0)
		return error_no_memory(error);
	return 0;
}
