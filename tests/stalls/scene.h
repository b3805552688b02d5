/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The tasks of one case, and what they note as they run. */

#ifndef STALLS_SCENE_H
#define STALLS_SCENE_H

#include <stdatomic.h>

#include "link.h"
#include "trouble.h"

#define MAX_CHAIN 4
#define MAX_RIVAL_THREADS 8
#define MAX_OPERATIONS 4096

struct span {
	int64_t from, to;
};

struct task {
	char name[NAME_SIZE];
	int cpu;
	int64_t period;
	/* To the next task of the chain. */
	struct link link;
	pid_t tid;
};

struct scene {
	const struct trouble *trouble;
	int64_t length;
	/* The victim's calls in one operation. The trouble is divided among them. */
	int calls;
	char cgroup[64];

	/* The victim comes first. */
	struct task chain[MAX_CHAIN];
	int chain_length;
	struct task rival[MAX_RIVAL_THREADS];
	int rival_threads;

	/* The steps, in their order. */
	atomic_int ready_tasks;
	atomic_bool armed, entered, striking, struck, left;
	atomic_bool broken;

	struct span planted;
	int64_t proven_by_task, proven_by_rival;

	struct span operations[MAX_OPERATIONS];
	atomic_int operation_count;
};

/* Shared by all the processes. */
extern struct scene *scene;

struct task *last_task(void);

/* Returns once every task is at its ordinary work, which it does until it is killed. */
void start_tasks(void);
void end_tasks(void);

#endif
