/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An instance's pid filters: the tasks to trace, and the tasks never to trace. */
#ifndef FLYREC_TASK_LISTS_H
#define FLYREC_TASK_LISTS_H

#include "kernel/instance.h"

/* Events and functions each have their own lists, and their own option to follow forks. */
struct task_lists {
	const char *only;
	const char *never;
	const char *follow;
};

extern const struct task_lists event_task_lists, function_task_lists;

/* Adds the pids in @file to @pids, and sorts that. */
int task_list_read(const struct instance *instance, const char *file, struct strlist *pids,
		   struct error *error);

/* Unlike replacing, appending never leaves the list empty for a moment. Adds no undo step. */
int task_list_append(const struct instance *instance, const char *file, const struct strlist *pids,
		     struct error *error);

/* Whether @pid is chosen, and not shut out. */
bool task_list_has(const struct instance *instance, const struct task_lists *lists, uint32_t pid);

/* An empty list would mean every task, so a list that may be empty gets this unused pid. */
uint32_t task_list_placeholder(void);

#endif
