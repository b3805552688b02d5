/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The names of tasks, however short-lived. The kernel's own list, saved_cmdlines, is small and
 * shared, so a second instance records each birth, rename and exit, and they are decoded here.
 */
#ifndef FLYREC_KERNEL_TASKS_H
#define FLYREC_KERNEL_TASKS_H

#include "kernel/ring.h"

struct task_sighting {
	uint32_t pid;
	const char *name;
	uint64_t time;	  /* of two names for one pid, the later is right */
	uint32_t sibling; /* an older thread of its process, itself if it is the first, or 0 */
};

typedef void tasks_found_fn(void *context, const struct task_sighting *task);

struct tasks;

/* Enough for a few thousand tasks on each CPU. */
#define TASKS_RING_SIZE (256 * KIB)

/* Sets a new instance up for tasks_open(), and turns it on. Its rings get at least @ring_size. */
int tasks_prepare(struct instance *instance, uint64_t ring_size, struct error *error);

struct tasks *tasks_open(const struct instance *instance, tasks_found_fn *found, void *context,
			 struct error *error);
void tasks_close(struct tasks *tasks);

/* When one of these is readable, it is time to collect. */
const struct rings *tasks_rings(const struct tasks *tasks);

/* By the clock of the sightings, which counts nanoseconds. */
uint64_t tasks_now(const struct tasks *tasks);

/* Reports the names recorded since the last call. Safe to call from several threads. */
void tasks_collect(struct tasks *tasks);

/*
 * Since it was last asked. Where the kernel's rename event does not say which task it renamed,
 * this first reports the names in /proc, so it is not for a thread that must not wait.
 */
bool tasks_missed_some(struct tasks *tasks);

/* Events carry the initial namespace's pids, which mean other tasks in any other. */
bool tasks_pids_are_the_kernels(void);

/* Inside a PID namespace, none is known to. */
bool tasks_pid_lives(uint32_t pid);

/* Reports the tasks that live now, with @time. Inside a PID namespace it reports none. */
void tasks_scan_proc(tasks_found_fn *found, void *context, uint64_t time);

#endif
