/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "state/directory.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"

void state_find_own(char path[PATH_MAX])
{
	const char *chosen = environment_or(STATE_DIR_VARIABLE, NULL);
	const char *home = environment_or("HOME", "");

	if (chosen)
		text_format(path, PATH_MAX, "%s", chosen);
	else if (geteuid() == 0 &&
		 (access(DEFAULT_STATE_DIR, W_OK) == 0 || access("/var/lib", W_OK) == 0))
		text_format(path, PATH_MAX, DEFAULT_STATE_DIR);
	else if (geteuid() == 0)
		text_format(path, PATH_MAX, "/run/flyrec/state");
	else if (access(home, W_OK) == 0)
		text_format(path, PATH_MAX, "%s/.local/state/flyrec", home);
	else
		text_format(path, PATH_MAX, "/tmp/flyrec-%u", geteuid());
}

int state_open_directory(const char *state_dir, const char *name, struct error *error)
{
	struct formatted path = text_printf("%s/%s", state_dir, name);
	struct stat status;
	int fd;

	/* On a frozen file system, mkdir() blocks even if the directory exists. */
	if (access(path.text, F_OK) < 0 && io_make_directories(path.text, 0700) < 0)
		return error_errno(error, "cannot make the state directory %s", path.text);

	fd = open(path.text, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) < 0)
		error_errno(error, "cannot open the state directory %s", path.text);
	else if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)))
		error_set(error, "%s must belong to the daemon's user, and be writable by no other",
			  path.text);
	else
		return fd;

	io_close(&fd);
	return -1;
}
