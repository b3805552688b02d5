/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Parses a command's flags. Session flags come from the option table. A flag
 * that only trace-cmd has is refused with advice on what to do instead.
 */
#ifndef FLYREC_DAEMON_CLI_ARGUMENTS_H
#define FLYREC_DAEMON_CLI_ARGUMENTS_H

#include "cli.h"
#include "options/options.h"

#define MOST_FLAGS 128

/* Stands for the part of a command line that comes before the command's name. */
extern const struct command before_command;

/* The command's flags, with NULL at the end. */
void arguments_list(const struct command *command, const struct option_spec *specs[MOST_FLAGS + 1]);

/* @argv[0] is skipped. Names every mistake, not only the first. */
int arguments_parse(const struct command *command, int argc, char **argv,
		    struct invocation *invocation, struct error *error);

#endif
