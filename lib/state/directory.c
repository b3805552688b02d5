/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "state/directory.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"

#define LONGEST_STEM 128
#define COUNTER_FORMAT "version: 1\nlast: %020" PRIu64 "\n"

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
	char path[PATH_MAX];
	struct stat status;
	int fd;

	text_format(path, sizeof(path), "%s/%s", state_dir, name);

	/* On a frozen file system, mkdir() blocks even if the directory exists. */
	if (access(path, F_OK) < 0 && io_make_directories(path, 0700) < 0)
		return error_errno(error, "cannot make the state directory %s", path);

	fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) < 0)
		error_errno(error, "cannot open the state directory %s", path);
	else if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)))
		error_set(error, "%s must belong to the daemon's user, and be writable by no other",
			  path);
	else
		return fd;

	io_close(&fd);
	return -1;
}

/* The text keeps its length and fits a sector, so it is never found half written. */
int sequence_advance(int sessions_fd, const char *name, uint64_t *number, struct error *error)
{
	char counter[NAME_MAX + 1], text[64] = "";
	CLEANUP(io_close) int fd = -1;
	uint64_t stored = 0;

	++*number;
	text_format(counter, sizeof(counter), "%s.sequence", name);
	fd = openat(sessions_fd, counter, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd >= 0 && flock(fd, LOCK_EX) == 0 && pread(fd, text, sizeof(text) - 1, 0) >= 0) {
		text_find_number(text, "last: ", &stored);
		*number = MAX(*number, stored + 1);
		text_format(text, sizeof(text), COUNTER_FORMAT, *number);
		if (io_write_at(fd, text, strlen(text), 0) == 0 && fdatasync(fd) == 0)
			return 0;
	}

	return error_errno(error, "cannot update %s in the state directory", counter);
}

/* A long stem is cut, and not within a character. */
size_t sequence_stem_length(const char *base_path)
{
	size_t stem = strlen(base_path) - (text_ends_with(base_path, ".dat") ? strlen(".dat") : 0);

	for (stem = MIN(stem, LONGEST_STEM); stem && (base_path[stem] & 0xc0) == 0x80;)
		stem--;
	return stem;
}

uint64_t sequence_of_name(const char *base_path, const char *name)
{
	size_t stem = sequence_stem_length(base_path), digits;

	if (strncmp(name, base_path, stem) != 0 || name[stem] != '-')
		return 0;

	digits = strspn(name + stem + 1, "0123456789");
	if (digits < 8 || digits > 18 || name[stem + 1 + digits] != '-' || !strstr(name, "Z.dat"))
		return 0;
	return strtoull(name + stem + 1, NULL, 10);
}

void sequence_name(const char *base_path, uint64_t number, char name[NAME_MAX + 1])
{
	size_t stem = sequence_stem_length(base_path);
	time_t now = time(NULL);
	struct utsname machine;
	char moment[32];
	struct tm utc;

	uname(&machine);
	for (char *at = machine.nodename; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("-.", *at))
			*at = '_';

	strftime(moment, sizeof(moment), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &utc));
	text_format(name, NAME_MAX + 1, "%.*s-%08" PRIu64 "-%s-%s.dat", (int)stem, base_path,
		    number, machine.nodename, moment);
}
