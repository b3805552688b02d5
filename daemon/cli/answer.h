/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The worst stalls that a search has found, as JSON. */
#ifndef FLYREC_CLI_ANSWER_H
#define FLYREC_CLI_ANSWER_H

#include "analyze/stall-search.h"
#include "base/jsonx.h"

struct finding {
	json_t *stall;
	struct interval time;
	double weight;
};

/* Initialise to zero. */
struct answer {
	struct finding findings[MOST_STALLS]; /* the worst first */
	size_t count;
	bool has_victims;    /* tasks were asked for and found, so each has only its worst */
	bool needs[ADVICES]; /* in order not to miss a stall */
};

/* Takes a reference to the stall if it is among the worst. */
void answer_offer(struct answer *answer, struct finding added);
void answer_merge(struct answer *answer, const struct answer *other);
/* Returns a new reference, or NULL. */
json_t *answer_list_stalls(const struct answer *answer);
void answer_clear(struct answer *answer);

#endif
