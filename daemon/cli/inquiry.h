/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Puts a question about stalls to some sources, reading no more of them at a time than it needs. */
#ifndef FLYREC_CLI_INQUIRY_H
#define FLYREC_CLI_INQUIRY_H

#include "analyze/stall-search.h"
#include "cli/reading.h"

/* For its trace sets. */
#define INQUIRY_FLAGS (TRACE_SET_LEAD_IN | TRACE_SET_SKIP_DAMAGE)

struct question {
	struct range range;
	const struct firing *trigger; /* whose stall is wanted; or NULL */
	bool is_reported;	      /* these two are as in struct stall_question */
	bool is_exact;
	size_t marks; /* for a "picture" in the worst stall; or 0 */
};

struct finding {
	json_t *stall;
	struct interval time;
	double weight;
};

/* Initialise to zero. */
struct answer {
	struct finding findings[MOST_STALLS]; /* the worst first */
	size_t count;
	bool needs[ADVICES]; /* in order not to miss a stall */
};

/* These two take a trigger in @range, or any for NULL. The first gives the latest, or NULL. */
const struct source_file *question_find_trigger(const struct sources *sources,
						const struct range *range);
bool question_has_trigger(const struct source_file *file, const struct range *range);
struct question question_of_trigger(const struct source_file *file);
/* The range that is read first. */
struct range question_first_range(const struct question *question, const struct sources *sources);

/* The victims are those of the reading's query. It fails with a usage error if the trace has
 * none of them. The caller clears @answer in any case. */
int inquiry_run(struct reading *reading, const struct question *question, struct answer *answer,
		struct error *error);
/* Returns a new reference, or NULL. */
json_t *answer_list_stalls(const struct answer *answer);
void answer_clear(struct answer *answer);

#endif
