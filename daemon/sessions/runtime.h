/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the whole daemon runs with: its arguments, its configuration, its loop and its bus. */
#ifndef FLYREC_DAEMON_SESSIONS_RUNTIME_H
#define FLYREC_DAEMON_SESSIONS_RUNTIME_H

#include "config/config.h"
#include "core/bus.h"
#include "core/loop.h"

struct runtime {
	const char *config_path; /* NULL for the usual place */
	const char *socket_path;
	const char *state_dir;
	const char *tracefs;  /* NULL for the usual place */
	int owner_fd;	      /* a private daemon's connection to its `flyrec record`, or -1 */
	gid_t group;	      /* whose members may use the daemon, or -1 */
	struct config config; /* a reload replaces it */
	struct loop *loop;
	struct bus bus;
};

static inline bool runtime_is_service(const struct runtime *runtime)
{
	return runtime->owner_fd < 0;
}

#endif
