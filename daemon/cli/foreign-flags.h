/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The flags of `trace-cmd record` that flyrec does not have. */
#ifndef FLYREC_DAEMON_CLI_FOREIGN_FLAGS_H
#define FLYREC_DAEMON_CLI_FOREIGN_FLAGS_H

/* What to do instead of @flag, which has its dashes, or NULL if it is not one of them. */
const char *foreign_flag_advice(const char *flag);

#endif
