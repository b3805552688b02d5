/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Wires the daemon's parts together, handles signals and reloads, and shuts down. */
#ifndef FLYREC_DAEMON_DAEMON_H
#define FLYREC_DAEMON_DAEMON_H

#include <signal.h>

#include "config/config.h"

struct daemon_options {
	const char *config_path; /* NULL for the usual place */
	const char *socket_path;
	const char *state_dir;
	const char *tracefs; /* NULL for the usual place */
	int owner_fd;	     /* a private daemon's connection to its `flyrec record`, or -1 */
};

/* Runs until a shutdown is complete, and returns the exit status. A reload replaces *@config. */
int daemon_run(const struct daemon_options *options, struct config *config);

/* Blocks the daemon's signals, so that an early one neither kills the daemon nor is lost. */
void signals_hold(void);

#endif
