/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What is asked about stalls, and the ranges that must be read for it. */
#ifndef FLYREC_CLI_QUESTION_H
#define FLYREC_CLI_QUESTION_H

#include "read/sources.h"

struct question {
	struct range range;
	const struct firing *trigger; /* whose stall is wanted; or NULL */
	bool is_reported;	      /* these two are as in struct stall_question */
	bool is_exact;
	size_t marks; /* for a "picture" in the worst stall; or 0 */
};

/* These two take a trigger in @range, or any for NULL. The first gives the latest, or NULL. */
const struct source_file *question_find_trigger(const struct sources *sources,
						const struct range *range);
bool question_has_trigger(const struct source_file *file, const struct range *range);
struct question question_of_trigger(const struct source_file *file);
/* The range that is read first. */
struct range question_first_range(const struct question *question, const struct sources *sources);
/* Takes the next slice off *@rest, or returns false. One stall is never split. */
bool question_next_slice(const struct question *question, const struct sources *sources,
			 struct range *rest, struct range *slice);

#endif
