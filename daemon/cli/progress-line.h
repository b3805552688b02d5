/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How far long work has come, on standard error if that is a terminal. */
#ifndef FLYREC_CLI_PROGRESS_LINE_H
#define FLYREC_CLI_PROGRESS_LINE_H

#include <stdbool.h>
#include <stdint.h>

struct progress_line {
	uint64_t due; /* by monotonic_ms(); never, without a terminal */
	bool shown;
};

void progress_line_begin(struct progress_line *line);
/* @context is the line. */
void progress_line_show(void *context, uint64_t done, uint64_t total);
void progress_line_end(struct progress_line *line);

#endif
