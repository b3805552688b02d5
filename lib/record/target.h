/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Where a trace goes: a name in a directory that is held open, so that nothing can redirect the
 * later steps. The files beside it are the name with a suffix, and none is reached through a link.
 */
#ifndef FLYREC_RECORD_TARGET_H
#define FLYREC_RECORD_TARGET_H

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

#define SUFFIX_PART ".part"
#define SUFFIX_OLD ".old"

struct target {
	int dir_fd;
	char name[NAME_MAX + 1];
	char path[PATH_MAX]; /* for messages, and for recovery */
};

/*
 * With a @dir_fd that is not -1, only the last part of @path counts. @restricted refuses paths that
 * lead through this process's own descriptors in /proc.
 */
int target_open(struct target *target, int dir_fd, const char *path, bool restricted,
		struct error *error);
void target_close(struct target *target);

/* Finds now what would otherwise fail after the recording. */
int target_check(const struct target *target, struct error *error);

/* Makes a file beside the target, and removes it again. */
int target_check_writable(const struct target *target, struct error *error);

/* These return a descriptor, which holds the file's lock. */
int target_create_file(const struct target *target, const char *suffix, struct error *error);
int target_open_file(const struct target *target, const char *suffix, struct error *error);

/* The partial file that is open at @fd, for writing past the page cache; or -1. */
int target_open_direct(const struct target *target, int fd);

/* These return -1 with errno set. */
int target_remove_file(const struct target *target, const char *suffix);
int target_rename_file(const struct target *target, const char *from_suffix, const char *to_suffix);

/* Gives the partial file, open at @fd, the target's name. What had that name becomes NAME.old. */
int target_publish(const struct target *target, int fd, struct error *error);

#endif
