/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* --help, in the groups that the manual has. */
#ifndef FLYREC_CLI_HELP_H
#define FLYREC_CLI_HELP_H

#include <stdio.h>

#include "cli/cli.h"

void help_print_overview(const struct command *commands, size_t count, FILE *out);
void help_print_command(const struct command *command);

#endif
