/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Who stopped a process with a signal, and who froze a cgroup. */
#ifndef FLYREC_ANALYZE_HOLDS_H
#define FLYREC_ANALYZE_HOLDS_H

#include "analyze/clues.h"
#include "analyze/intervals.h"

struct hold {
	int32_t by;	  /* 0 if that is not known */
	const char *what; /* the signal's name or the cgroup's path; or NULL */
};

/* Initialise to zero. Only holds.c touches the fields. */
struct holds {
	struct intervals signals;
	struct freeze *freezes;
	size_t freeze_count;
};

/* For CLUE_SIGNAL, CLUE_FREEZE and CLUE_THAW. Returns false without memory. */
bool holds_add(struct holds *holds, uint64_t time, int32_t by, const struct clue *clue);
void holds_clear(struct holds *holds);

/* For a task that was stopped during @sleep. */
struct hold holds_find_stop(const struct holds *holds, const struct task_table *tasks, int32_t pid,
			    struct interval sleep);
/* Whether it was SIGCONT with which @waker ended @sleep. */
bool holds_was_continued(const struct holds *holds, const struct task_table *tasks, int32_t pid,
			 struct interval sleep, int32_t waker);
/* Whether @sleep was one in the freezer. */
bool holds_find_freeze(const struct holds *holds, const struct task_table *tasks, int32_t pid,
		       struct interval sleep, int32_t waker, struct hold *hold);

#endif
