/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The output of cut, export and convert. It gets its name only when it is whole. */
#ifndef FLYREC_CLI_RESULT_FILE_H
#define FLYREC_CLI_RESULT_FILE_H

#include <stdio.h>

#include "cli/piped-output.h"
#include "read/sources.h"

enum result_kind {
	RESULT_TEXT,
	RESULT_BINARY,
	RESULT_TRACE, /* it is written out of order */
};

/* Initialise to zero. */
struct result_file {
	FILE *stream;
	char path[PATH_MAX]; /* "" if it is written straight to a pipe or a device */
	struct piped_output piped;
	uint64_t size; /* once it is finished; 0 if unknown */
};

/* @path may be "-". One of @sources is refused. Only one can be open at a time. */
int result_file_open(struct result_file *file, const char *path, enum result_kind kind,
		     const struct sources *sources, struct error *error);
int result_file_finish(struct result_file *file, struct error *error);
/* Removes what was not finished. */
void result_file_clear(struct result_file *file);

#endif
