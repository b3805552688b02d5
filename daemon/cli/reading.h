/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What cut, report and export share: from SOURCE... and SELECTION to an excerpt. */
#ifndef FLYREC_CLI_READING_H
#define FLYREC_CLI_READING_H

#include "cli/cli.h"
#include "cli/progress-line.h"
#include "cli/result-file.h"
#include "convert/excerpt.h"

/* Initialise to zero. */
struct reading {
	struct query query;
	struct sources sources;
	struct excerpt excerpt;
	struct progress_line progress;
};

int reading_open(struct reading *reading, const struct invocation *invocation, bool plugins,
		 struct error *error);
/* Also prints the warnings. */
void reading_close(struct reading *reading);

/* Finishes @file and says what it holds. Returns the exit status. */
int reading_finish(struct reading *reading, const struct invocation *invocation,
		   struct result_file *file, struct error *error);

#endif
