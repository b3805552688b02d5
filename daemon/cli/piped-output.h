/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * `-o -`: a pipe cannot seek, so the trace goes to a temporary file that is sent at the end. With
 * `-o /dev/null`, that file is only removed.
 */
#ifndef FLYREC_DAEMON_CLI_PIPED_OUTPUT_H
#define FLYREC_DAEMON_CLI_PIPED_OUTPUT_H

#include <limits.h>

#include "base/error.h"

struct piped_output {
	char directory[PATH_MAX]; /* empty when not in use */
	char file[PATH_MAX];
	bool discards; /* the caller sets it before preparing */
};

int piped_output_prepare(struct piped_output *output, struct error *error);
/* The same for a file that will not be sent. */
int piped_output_make_directory(struct piped_output *output, struct error *error);

/* Copies the file to standard output and removes it. On failure, @error says where it is. */
int piped_output_send(struct piped_output *output, struct error *error);

/* Removes the directory, unless a trace is left in it. */
void piped_output_clear(struct piped_output *output);

#endif
