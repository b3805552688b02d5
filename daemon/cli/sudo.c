/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sudo.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/units.h"
#include "parameters.h"
#include "print.h"

static bool read_id(const char *variable, int64_t *id)
{
	return value_number(environment_or(variable, ""), 0, UINT32_MAX - 1, id, IGNORE_ERROR) == 0;
}

/* The user can put anything under that name, so a link of either kind is left alone. */
static bool is_roots_own(const struct stat *file)
{
	return S_ISREG(file->st_mode) && file->st_uid == 0 && file->st_nlink == 1;
}

void sudo_give_file(const char *path)
{
	CLEANUP(io_close) int dir_fd = -1, fd = -1;
	struct stat directory, file;
	int64_t uid, gid;

	if (geteuid() != 0 || strcmp(path, "-") == 0 || !read_id("SUDO_UID", &uid) ||
	    !read_id("SUDO_GID", &gid))
		return;

	dir_fd = parameters_open_directory(path, IGNORE_ERROR);
	if (dir_fd < 0 || fstat(dir_fd, &directory) < 0 || directory.st_uid != uid)
		return;

	fd = openat(dir_fd, path_name(path), O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &file) < 0 || !is_roots_own(&file))
		return;

	/* A file that --group has shared keeps its group. */
	if (fchownat(fd, "", (uid_t)uid, file.st_mode & S_IRGRP ? file.st_gid : (gid_t)gid,
		     AT_EMPTY_PATH) < 0)
		print_line(stderr, "flyrec: warning: %s stays root's: %s", path, strerror(errno));
}
