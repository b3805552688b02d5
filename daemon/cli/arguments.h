/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Flags, which for sessions come from the table of options. */
#ifndef FLYREC_DAEMON_CLI_ARGUMENTS_H
#define FLYREC_DAEMON_CLI_ARGUMENTS_H

#include "cli.h"

/* @argv[0] is skipped. Names every mistake, not only the first. */
int arguments_parse(const struct command *command, int argc, char **argv,
		    struct invocation *invocation, struct error *error);

void arguments_print_help(const struct command *command);

#endif
