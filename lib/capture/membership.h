/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Keeps the buffers' lists of tasks in step with --cgroup and --unit. The kernel adds children at
 * their birth. A watch tells at once of those that are moved in; a poll finds those that leave,
 * and those that are cloned into a cgroup that has tasks already.
 */
#ifndef FLYREC_MEMBERSHIP_H
#define FLYREC_MEMBERSHIP_H

#include "capture/monitor.h"
#include "capture/capture.h"
#include "options/settings.h"

#define MEMBERSHIP_POLL_MS 100

/* Fails for a cgroup or a unit that does not exist. @progress, for warnings, may be NULL. */
int membership_check(const struct buffer_settings *buffer, struct progress *progress,
		     struct error *error);

/* Adds the threads that @buffer is to trace now, and a placeholder. */
int membership_list(const struct settings *settings, const struct buffer_settings *buffer,
		    struct strlist *threads, struct error *error);

bool membership_is_followed(const struct settings *settings);

/*
 * Lets in the tasks that have joined, and shuts out those that have left. It waits for no disk.
 * @watch_fd is from cgroup_open_watch().
 */
int membership_follow(const struct capture *capture, const struct settings *settings, int watch_fd,
		      struct monitor *monitor, struct error *error);

#endif
