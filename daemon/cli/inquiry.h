/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Puts a question about stalls to some sources, reading no more of them at a time than it needs. */
#ifndef FLYREC_CLI_INQUIRY_H
#define FLYREC_CLI_INQUIRY_H

#include "cli/answer.h"
#include "cli/question.h"
#include "cli/reading.h"

/* For its trace sets. */
#define INQUIRY_FLAGS (TRACE_SET_LEAD_IN | TRACE_SET_SKIP_DAMAGE)

/* The victims are those of the reading's query. It fails with a usage error if the trace has
 * none of them. The caller clears @answer in any case. */
int inquiry_run(struct reading *reading, const struct question *question, struct answer *answer,
		struct error *error);

#endif
