/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What to use in place of the commands and flags of trace-cmd that flyrec does not have. */
#ifndef FLYREC_CLI_FOREIGN_H
#define FLYREC_CLI_FOREIGN_H

/* These return NULL for any other word. @flag has its dashes. */
const char *foreign_command_advice(const char *command);
const char *foreign_flag_advice(const char *command, const char *flag);

#endif
