/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the task that another process names, from whichever PID namespace. */
#ifndef FLYREC_KERNEL_NAMED_TASK_H
#define FLYREC_KERNEL_NAMED_TASK_H

#include <stdint.h>

/*
 * Returns the kernel's id of the task that the process @caller, of the user @uid, knows as @number.
 * Returns 0 if either is gone, or if the task is another user's and @uid is not root.
 *
 * Only a tracer may ask which namespace a process is in. So for a caller in a nested namespace,
 * this finds only the tasks that must share it: the caller's threads, and the processes that it
 * descends from.
 */
uint32_t named_task_find(uint32_t caller, uint32_t uid, uint32_t number);

#endif
