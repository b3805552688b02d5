/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Control groups of version 2, and systemd's units among them. A path is as /proc/PID/cgroup has
 * it: from the hierarchy's root, with a '/' at its start only.
 */
#ifndef FLYREC_KERNEL_CGROUP_H
#define FLYREC_KERNEL_CGROUP_H

#include <limits.h>

#include "base/error.h"
#include "base/strlist.h"

/* Also takes a path under /sys/fs/cgroup, or one without its first '/'. */
int cgroup_parse_path(const char *text, char path[PATH_MAX], struct error *error);

/* A name without a suffix is a service's. */
int cgroup_parse_unit(const char *text, char unit[NAME_MAX + 1], struct error *error);

/* Returns a descriptor of the hierarchy's root, or -1. */
int cgroup_open_root(struct error *error);

/* Fails unless the cgroup exists. */
int cgroup_check(int root_fd, const char *path, struct error *error);
int cgroup_read(int root_fd, const char *path, const char *file, struct buffer *text);

/*
 * Returns a descriptor, or -1. Given as @watch_fd, it becomes readable when a task may have joined
 * the cgroups that were looked at, or one may have been made there. -1 watches nothing.
 */
int cgroup_open_watch(void);
bool cgroup_watch_has_news(int watch_fd);

/* Adds the threads in and below @path. A cgroup that does not exist has none. */
int cgroup_add_threads(int root_fd, int watch_fd, const char *path, struct strlist *threads,
		       struct error *error);

/* Adds the path of a system unit's cgroup, which exists only while the unit is active. */
int cgroup_find_unit(int root_fd, int watch_fd, const char *unit, struct strlist *paths,
		     struct error *error);

/* Fails unless systemd has a file for @unit under this very name. It may wait for a disk. */
int cgroup_check_unit_file(const char *unit, struct error *error);

/* Whether @thread exists, and is neither in nor below any of @paths. */
bool cgroup_task_is_outside(const char *thread, const struct strlist *paths);

/* The path of a task's cgroup. @task is a pid, or "self". Returns false if the task has ended. */
bool cgroup_of_task(const char *task, char path[PATH_MAX]);

#endif
