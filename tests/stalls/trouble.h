/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What can happen to the last task of a chain. */

#ifndef STALLS_TROUBLE_H
#define STALLS_TROUBLE_H

#include "common.h"

enum culprit { NOBODY, LAST_TASK, RIVAL };

/*
 * The last task either walks into its trouble, or waits in it for a rival: another process, which
 * does a little periodic work until it strikes. stall() and strike() should last for about
 * `length`. Each returns the time that it can prove the cause to have taken, and the smaller
 * counts.
 */
struct trouble {
	const char *name;
	const char *cause;
	enum culprit culprit;

	/* The last task and the rival share a CPU, which the rest of the chain avoids. */
	bool takes_cpu;
	/* The trouble meets the whole process, so the last task must be alone in one. */
	bool takes_process;
	/* The real-time priority of the rest of the chain. */
	int waiters_priority;

	/* In the last task: at its start, in each ordinary round, and once. */
	void (*prepare)(void);
	void (*work)(void);
	int64_t (*stall)(int64_t length);

	/* In the rival. All its threads strike, and the first one's proof counts. */
	int more_rival_threads;
	void (*prepare_rival)(void);
	int64_t (*strike)(int64_t length);
};

/* Each ends with an empty entry. */
extern const struct trouble cpu_troubles[], disk_troubles[], memory_troubles[], wait_troubles[];

/* The calling thread's time so far, by the scheduler's accounts. `asleep` has no fixed origin. */
struct account {
	int64_t running, runnable, asleep;
};

struct account read_account(void);

/* Moves the calling process into scene->cgroup. */
void join_cgroup(void);

/* For stall(): these last until the rival has finished. They return the whole time; the longest
 * nap. */
int64_t spin_through_strike(int64_t length);
int64_t nap_through_strike(int64_t length);

const struct trouble *find_trouble(const char *name);

#endif
