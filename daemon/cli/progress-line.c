/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/progress-line.h"

#include <stdio.h>
#include <unistd.h>

#include "base/thread.h"
#include "cli/print.h"

#define INTERVAL_MS 250

void progress_line_begin(struct progress_line *line)
{
	*line = (struct progress_line){ .due = isatty(STDERR_FILENO) ?
						       monotonic_ms() + INTERVAL_MS :
						       UINT64_MAX };
}

void progress_line_show(void *context, uint64_t done, uint64_t total)
{
	struct progress_line *line = context;

	if (line->due == UINT64_MAX || !total || monotonic_ms() < line->due)
		return;

	line->due = monotonic_ms() + INTERVAL_MS;
	line->shown = true;
	fprintf(stderr, ERASE_LINE "%.0f %% read\r",
		100.0 * (double)MIN(done, total) / (double)total);
}

void progress_line_end(struct progress_line *line)
{
	if (line->shown)
		fputs(ERASE_LINE, stderr);
	line->shown = false;
}
