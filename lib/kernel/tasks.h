/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The names of tasks, however short-lived. The kernel's own list, saved_cmdlines, is small and
 * shared, so a second instance records each birth, rename, move to a cgroup and exit, and they are
 * decoded here.
 */
#ifndef FLYREC_KERNEL_TASKS_H
#define FLYREC_KERNEL_TASKS_H

#include "format/names.h"
#include "kernel/ring.h"

#define TASK_NAME_SIZE 16

typedef void tasks_found_fn(void *context, const struct task_sighting *task);

struct tasks;

/* Enough for a few thousand tasks on each CPU. */
#define TASKS_RING_SIZE (256 * KIB)

/* Sets a new instance up for tasks_open(), and turns it on. Its rings get at least @ring_size. */
int tasks_prepare(struct instance *instance, uint64_t ring_size, struct error *error);

struct tasks *tasks_open(const struct instance *instance, tasks_found_fn *found, void *context,
			 struct error *error);
void tasks_close(struct tasks *tasks);

/* Dates sightings by the clock of @rings, if that is not their own. They must outlive @tasks. */
void tasks_follow_clock(struct tasks *tasks, const struct rings *rings);

/* Call tasks_collect() when one of these rings is readable. */
const struct rings *tasks_rings(const struct tasks *tasks);

/* The current time in nanoseconds, by the clock of struct task_sighting. */
uint64_t tasks_now(const struct tasks *tasks);

/* Reports the names recorded since the last call. Safe to call from several threads. */
void tasks_collect(struct tasks *tasks);

/*
 * Whether names were lost since the last call. Where the kernel's rename event does not say which
 * task it renamed, this first scans /proc, so do not call it from a thread that must not block.
 */
bool tasks_missed_some(struct tasks *tasks);

/* Whether this process is in the initial PID namespace, whose pids the events carry. */
bool tasks_pids_are_the_kernels(void);

/* Whether the task exists. Always false inside a PID namespace. */
bool tasks_pid_lives(uint32_t pid);

struct task_state {
	char name[TASK_NAME_SIZE];
	uint64_t process;
	uint64_t threads; /* of the process, a first one that has exited included */
	bool exited;
};

/* Reads it from /proc. Returns false if the task is gone. */
bool tasks_get_state(uint32_t pid, struct task_state *state);

/* Reports the cgroup of a process that still lives. May block on a kernel lock. */
void tasks_look_up_cgroup(uint32_t pid, tasks_found_fn *found, void *context);

/* Adds the ids of this process's threads, and @client_pid unless it is 0. */
int tasks_list_own(int64_t client_pid, struct strlist *threads, struct error *error);

/* Reports the tasks that live now, with @time. Inside a PID namespace it reports none. */
void tasks_scan_proc(tasks_found_fn *found, void *context, uint64_t time);

#endif
