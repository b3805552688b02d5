/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What is usual for a task. Its life is a run of episodes, such as requests, with a rest after
 * each. A rest is a sleep of a kind and a length that the task often has.
 */
#ifndef FLYREC_ANALYZE_RHYTHM_H
#define FLYREC_ANALYZE_RHYTHM_H

#include "analyze/stall.h"

struct episode {
	struct interval time;
	struct interval waiting; /* the stretch of it in which waits most outweigh running */
	uint64_t waited;	 /* within that stretch */
	uint64_t running;
	uint64_t longest_wait;
	uint64_t hindered; /* runnable, blocked, stopped or frozen */
	int16_t priority;  /* its most urgent */
};

struct rhythm {
	struct intervals episodes; /* the long ones */
	uint64_t episode_count;	   /* of any length */
	struct habit habit;
	bool is_paced; /* it mostly rests until its own timer, so nobody else gives it work */
	uint64_t long_episode; /* nine in ten are no longer than these two */
	uint64_t long_wait;
	uint64_t longest_rest;
	uint64_t second_longest_episode;
};

/* Lists the episodes of at least @shortest. Returns -1 without memory; clear @rhythm in any case.
 */
int rhythm_find(struct rhythm *rhythm, const struct schedule *schedule, const struct task_log *task,
		uint64_t shortest);
void rhythm_clear(struct rhythm *rhythm);

#endif
