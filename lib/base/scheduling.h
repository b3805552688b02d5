/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where a session's threads run, and how urgently. The threads that one starts inherit both. */
#ifndef FLYREC_BASE_SCHEDULING_H
#define FLYREC_BASE_SCHEDULING_H

#include "base/cpus.h"
#include "base/error.h"

/* Moves the calling thread to the chosen CPUs or, when polling, off the isolated ones. */
int scheduling_set_cpus(const struct cpus *chosen, bool polling, struct error *error);

/* Gives the calling thread a large share of its CPU, if it may have that. */
void scheduling_hurry(void);

/* Makes the calling thread a real-time one; or with 0, an ordinary one. */
int scheduling_set_priority(int64_t priority, struct error *error);

#endif
