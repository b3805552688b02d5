/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A flyrecd for one command, where no service runs. It ends when its connection does. */
#ifndef FLYREC_DAEMON_CLI_PRIVATE_DAEMON_H
#define FLYREC_DAEMON_CLI_PRIVATE_DAEMON_H

#include "link.h"

int private_daemon_start(struct link *link, struct error *error);

#endif
