/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the commands that read share: from SOURCE... and SELECTION to a trace set. */
#ifndef FLYREC_CLI_READING_H
#define FLYREC_CLI_READING_H

#include "analyze/schedule.h"
#include "cli/cli.h"
#include "cli/progress-line.h"
#include "cli/result-file.h"
#include "format/meter.h"
#include "query/selection.h"
#include "symbols/symbolizer.h"

/* Initialise to zero. */
struct reading {
	struct query query;
	struct sources sources;
	struct trace_set *set;
	struct selection *selection;
	struct symbolizer *symbolizer;
	const struct strlist *symbol_directories; /* the invocation's */
	struct progress_line progress;
	struct meter meter; /* for that line */
	/* To open the set at another range than the query's; or NULL. */
	int (*choose_range)(struct reading *reading, struct range *range, struct error *error);
	bool wants_waits; /* which a selection can have without any event */
	struct range range;
	unsigned int flags;
	uint64_t events; /* that the command has written */
};

/* @flags are the trace set's. Fails if the invocation selects, and selects no event. */
int reading_open(struct reading *reading, const struct invocation *invocation, unsigned int flags,
		 struct error *error);
/* Opens the set at @range instead, and reads it. Free the result before the next call. */
struct schedule *reading_schedule(struct reading *reading, struct range range, struct error *error);
/* Also prints the warnings. */
void reading_close(struct reading *reading);

/* A reading of the same sources for another thread. It has no set yet, and prints no warnings. */
int reading_open_twin(struct reading *twin, const struct reading *reading, unsigned int flags,
		      struct error *error);
void reading_close_twin(struct reading *twin);

/* Finishes @file and says what it holds. Returns the exit status. */
int reading_finish(struct reading *reading, const struct invocation *invocation,
		   struct result_file *file, struct error *error);

#endif
