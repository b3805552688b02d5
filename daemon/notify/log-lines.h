/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Subscribers of the bus that write the log, for the service and for a private daemon. */
#ifndef FLYREC_DAEMON_NOTIFY_LOG_LINES_H
#define FLYREC_DAEMON_NOTIFY_LOG_LINES_H

#include "core/bus.h"

void log_lines_of_service(void *unused, const struct bus_message *message);

/* A private daemon shares a terminal with its client, which reports on its own session. */
void log_lines_of_private_daemon(void *unused, const struct bus_message *message);

#endif
