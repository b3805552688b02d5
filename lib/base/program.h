/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs a program that the configuration names, without a shell. */
#ifndef FLYREC_BASE_PROGRAM_H
#define FLYREC_BASE_PROGRAM_H

#include <sys/types.h>

#include "base/error.h"
#include "base/strlist.h"

/* Splits a command @line at blanks into @words. Refuses a line that needs a shell. */
int program_parse(const char *line, struct strlist *words, struct error *error);

struct program_setup {
	const struct strlist *words;
	char *last_word;		 /* or NULL */
	const struct strlist *variables; /* to add to the environment; or NULL */
	int input_fd;			 /* or -1 for /dev/null */
};

/* The program's output goes to standard error. Returns the pid, or -1. */
pid_t program_start(const struct program_setup *setup, struct error *error);

/*
 * Waits for the end, and succeeds if the status is 0. After @timeout_ms, or once @cancel_fd is
 * readable, it ends the program and all that it has started, and fails with ETIMEDOUT or ECANCELED.
 */
int program_finish(pid_t pid, const char *name, int cancel_fd, uint64_t timeout_ms,
		   struct error *error);

#endif
