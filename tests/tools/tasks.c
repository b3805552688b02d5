/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * tasks INSTANCE COUNT     runs COUNT threads in turn, named task-0 and so on
 * tasks INSTANCE -- NAME...  runs a thread for each NAME
 * tasks INSTANCE --by-caller NAME  names a thread from outside; both write, and wait for a signal
 *
 * Each writes the marker "named INDEX" and ends.
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/text.h"

struct task {
	int marker_fd;
	long index;
	const char *name;
};

static void *run(void *argument)
{
	const struct task *task = argument;

	if (prctl(PR_SET_NAME, task->name) < 0 ||
	    dprintf(task->marker_fd, "named %ld", task->index) < 0)
		err(1, "task %ld", task->index);
	return NULL;
}

static void *write_and_wait(void *argument)
{
	const struct task *task = argument;

	if (dprintf(task->marker_fd, "named %ld", task->index) < 0)
		err(1, "task %ld", task->index);
	pause();
	return NULL;
}

static int name_from_outside(int marker_fd, const char *name)
{
	struct task named = { marker_fd, 0, name }, caller = { marker_fd, 1, NULL };
	pthread_t thread;

	if (pthread_create(&thread, NULL, write_and_wait, &named) != 0 ||
	    pthread_setname_np(thread, name) != 0)
		errx(1, "cannot start and name a thread");
	write_and_wait(&caller);
	_exit(0);
}

int main(int argc, char **argv)
{
	char path[PATH_MAX], name[32];
	struct task task;
	bool listed;
	long count;

	if (argc < 3)
		errx(2, "usage: tasks INSTANCE COUNT|-- NAME...|--by-caller NAME");

	listed = strcmp(argv[2], "--") == 0;
	count = listed ? argc - 3 : strtol(argv[2], NULL, 10);
	text_format(path, sizeof(path), "%s/trace_marker", argv[1]);
	task.marker_fd = open(path, O_WRONLY);
	if (argc == 4 && strcmp(argv[2], "--by-caller") == 0)
		return name_from_outside(task.marker_fd, argv[3]);

	for (task.index = 0; task.index < count; task.index++) {
		pthread_t thread;

		text_format(name, sizeof(name), "task-%ld", task.index);
		task.name = listed ? argv[3 + task.index] : name;
		if (pthread_create(&thread, NULL, run, &task) != 0)
			errx(1, "cannot start task %ld", task.index);
		pthread_join(thread, NULL);
	}

	return 0;
}
