/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Where a trace goes: a name in a directory whose descriptor is held, so that nothing can redirect
 * later steps. Related files add a suffix to the name, and are never reached through a symlink.
 */
#ifndef FLYREC_FILE_LOCATION_H
#define FLYREC_FILE_LOCATION_H

#include <limits.h>

#include "base/error.h"

#define SUFFIX_PART ".part"
#define SUFFIX_OLD ".old"

struct location {
	int dir_fd;
	char name[NAME_MAX + 1];
	char path[PATH_MAX]; /* for messages, and for recovery */
};

/*
 * With a @dir_fd that is not -1, only the last part of @path counts. @restricted refuses paths that
 * lead through this process's own descriptors in /proc.
 */
int location_open(struct location *location, int dir_fd, const char *path, bool restricted,
		  struct error *error);
void location_close(struct location *location);

/* If the directory was deleted, makes it again and opens that. Returns 1 if it did. */
int location_revive(struct location *location, bool restricted, struct error *error);

/* Checks in advance for whatever would make the final rename fail. */
int location_check(const struct location *location, struct error *error);

/* Creates a probe file in the directory, and removes it again. */
int location_check_writable(const struct location *location, struct error *error);

/* These return a descriptor that holds an flock on the file. */
int location_create_file(const struct location *location, const char *suffix, struct error *error);
int location_open_file(const struct location *location, const char *suffix, struct error *error);

/* Opens the partial file at @fd again with O_DIRECT. Returns the descriptor, or -1. */
int location_open_direct(const struct location *location, int fd);

/* These return -1 with errno set. */
int location_remove_file(const struct location *location, const char *suffix);
int location_rename_file(const struct location *location, const char *from_suffix,
			 const char *to_suffix);

/* Renames the partial file, open at @fd, to NAME. An existing NAME becomes NAME.old. */
int location_publish(const struct location *location, const char *suffix, int fd,
		     struct error *error);

#endif
