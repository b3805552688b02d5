/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* CPU affinity and priority of a session's threads. New threads inherit both. */
#ifndef FLYREC_BASE_SCHEDULING_H
#define FLYREC_BASE_SCHEDULING_H

#include "base/cpus.h"
#include "base/error.h"

/* Moves the calling thread to the chosen CPUs or, when polling, off the isolated ones. */
int scheduling_set_cpus(const struct cpus *chosen, bool polling, struct error *error);

/* Those that the calling thread may use. */
size_t scheduling_count_cpus(void);

/* Lowers the calling thread's nice value, if that is permitted. */
void scheduling_hurry(void);

/* Gives the calling thread an ordinary task's policy and nice value. */
void scheduling_relax(void);

/* Gives the calling thread SCHED_FIFO at @priority, or SCHED_OTHER if @priority is 0. */
int scheduling_set_priority(int64_t priority, struct error *error);

#endif
