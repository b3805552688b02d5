/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Finds stalls. Most long sleeps are those of idle workers, so length alone says little: a stall is
 * what is unusual for its task, or has a cause that no healthy task has.
 */
#ifndef FLYREC_ANALYZE_STALL_SEARCH_H
#define FLYREC_ANALYZE_STALL_SEARCH_H

#include "analyze/stall.h"
#include "base/counts.h"

#define MOST_STALLS 10

struct stall_question {
	struct interval focus;	   /* a stall must reach into this */
	bool is_reported;	   /* someone knows of a stall there, so a smaller one counts */
	const struct counts *pids; /* the victims, whose worst is wanted in any case; or NULL */
	bool is_exact;		   /* all of @focus is their stall */
	const char
		*pressed; /* some tasks of this cgroup, or of any for "", were hindered; or NULL */
};

/* Initialise to zero. */
struct stalls {
	struct stall all[MOST_STALLS]; /* the worst first */
	size_t count;
};

/* Returns -1 without memory. The caller clears @stalls in any case, and before @schedule. */
int stalls_find(struct stalls *stalls, const struct schedule *schedule,
		const struct stall_question *question);
void stalls_clear(struct stalls *stalls);

#endif
