/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* `-o -`: a pipe's header cannot be patched, so the trace is recorded aside and sent at the end. */
#ifndef FLYREC_DAEMON_CLI_PIPED_OUTPUT_H
#define FLYREC_DAEMON_CLI_PIPED_OUTPUT_H

#include <limits.h>

#include "base/error.h"

struct piped_output {
	char directory[PATH_MAX]; /* empty when not in use */
	char file[PATH_MAX];
};

int piped_output_prepare(struct piped_output *output, struct error *error);

/* Removes the file once all of it is sent, and else says where it is. */
int piped_output_send(struct piped_output *output, struct error *error);

/* Removes the directory, unless a trace is left in it. */
void piped_output_clear(struct piped_output *output);

#endif
