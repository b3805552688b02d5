/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a trigger says of the stall that it fired for. */
#ifndef FLYREC_ANALYZE_TRIGGER_QUESTION_H
#define FLYREC_ANALYZE_TRIGGER_QUESTION_H

#include "analyze/stall-search.h"

/* The time in which that stall lies, at least in part. */
struct interval trigger_question_focus(const struct firing *trigger);

/* As stalls_find(). */
int trigger_question_answer(struct stalls *stalls, const struct schedule *schedule,
			    const struct firing *trigger);

#endif
