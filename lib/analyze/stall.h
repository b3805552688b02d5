/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The explanation of one stall. Every output renders this. */
#ifndef FLYREC_ANALYZE_STALL_H
#define FLYREC_ANALYZE_STALL_H

#include "analyze/blame.h"

#define STALL_OTHERS 16

/* The most that are shown one by one. */
#define STALL_MAIN_PARTS 8

struct stall_part {
	struct blame blame; /* the sum, with the evidence of the longest piece */
	uint64_t longest;
	int32_t *chain; /* from the victim to the blame's task; only the verdict has one */
	size_t chain_length;
};

/* What the victim does when all is well. */
struct habit {
	uint64_t sleep; /* these two are medians; 0 if too few were seen */
	uint64_t work;	/* from one such sleep to the next */
};

struct stall {
	int32_t pid;
	struct interval time;
	bool is_open;
	struct stall_part *parts; /* the longest first; they add up to @time */
	size_t part_count;
	const struct stall_part *verdict; /* the longest of the leading cause's leading culprit */
	uint64_t effort;		  /* that it took, in pieces */

	/* For stall-search.c to set. */
	struct habit habit;
	int32_t others[STALL_OTHERS]; /* that waited for the same thing */
	size_t other_count;	      /* may be more than are kept */
	double weight;		      /* to rank stalls by */
};

/* @time must not be empty. Returns -1 without memory. The caller clears @stall in any case. */
int stall_explain(struct stall *stall, const struct schedule *schedule, int32_t pid,
		  struct interval time);
void stall_clear(struct stall *stall);

/*
 * Says when its first @count parts happened. Each row of @shares is one @step of the stall, and
 * gets the time of each of those parts, and then that of all others. Returns -1 without memory.
 */
int stall_place_parts(const struct stall *stall, const struct schedule *schedule, size_t count,
		      uint64_t step, double (*shares)[STALL_MAIN_PARTS + 1]);

/* Of a long chain, only the two ends are shown. */
bool stall_shows_link(const struct stall *stall, size_t link);
/* The place of @pid in the verdict's chain, or SIZE_MAX. */
size_t stall_find_in_chain(const struct stall *stall, int32_t pid);
/* Whether that would make a twentieth of the stall clearer, or any of its verdict. */
bool stall_needs(const struct stall *stall, enum advice advice);

#endif
