/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The daemon's parts, which all run on the one event loop. */
#ifndef FLYREC_DAEMON_DAEMON_H
#define FLYREC_DAEMON_DAEMON_H

#include <event2/event.h>

#include "base/budget.h"
#include "config/config.h"
#include "kernel/kallsyms.h"

struct daemon {
	const char *config_path; /* NULL for the usual place */
	const char *socket_path;
	const char *state_dir;
	const char *tracefs; /* NULL for the usual place */
	int owner_fd;	     /* a private daemon's connection to its `flyrec record`, or -1 */

	struct event_base *base;
	struct config config;
	gid_t group; /* the access group, or -1 if there is none */
	uint32_t cpu_count;

	struct sessions *sessions;
	struct control *control;
	struct signals *signals;
	struct service *service;
	struct kallsyms_cache kallsyms;
	struct hooks *hooks;
	struct metrics *metrics;

	struct budget budget;
	uint64_t file_count;
	bool sweeping;
	unsigned int job_count;
	bool reloading;
	bool reload_again;
	bool shutting_down;
	uint64_t shutdown_began;
	struct event *shutdown_timer;
	int exit_status;
};

/* Runs until a shutdown is complete, and returns the exit status. */
int daemon_run(struct daemon *daemon);

/* Completes every file, then ends the loop. */
void daemon_shut_down(struct daemon *daemon);

/* Lets all who wait see that a session or a job has got on. */
void daemon_notice_change(struct daemon *daemon);

static inline bool daemon_is_private(const struct daemon *daemon)
{
	return daemon->owner_fd >= 0;
}

#endif
