/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Preloaded, this makes each path that ends in a word of $HIDE_FILES seem not to exist. One that
 * ends in $FAKE_FILE reads as the file $FAKE_CONTENTS does, and ignores writes.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

int openat(int dir_fd, const char *path, int flags, mode_t mode);
int faccessat(int dir_fd, const char *path, int mode, int flags);

static bool is_hidden(const char *path)
{
	const char *end = path + strlen(path);

	for (const char *word = getenv("HIDE_FILES"); word && *word; word += *word == ' ') {
		size_t length = strcspn(word, " ");

		if (length <= strlen(path) && strncmp(end - length, word, length) == 0) {
			errno = ENOENT;
			return true;
		}
		word += length;
	}

	return false;
}

static bool is_faked(const char *path)
{
	const char *end = getenv("FAKE_FILE");

	return end && strlen(end) <= strlen(path) &&
	       strcmp(path + strlen(path) - strlen(end), end) == 0;
}

int openat(int dir_fd, const char *path, int flags, mode_t mode)
{
	int (*real)(int, const char *, int, ...) = dlsym(RTLD_NEXT, "openat");

	if (is_faked(path))
		path = (flags & O_ACCMODE) == O_RDONLY ? getenv("FAKE_CONTENTS") : "/dev/null";
	return !path || is_hidden(path) ? -1 : real(dir_fd, path, flags, mode);
}

int faccessat(int dir_fd, const char *path, int mode, int flags)
{
	int (*real)(int, const char *, int, int) = dlsym(RTLD_NEXT, "faccessat");

	return is_hidden(path) ? -1 : real(dir_fd, path, mode, flags);
}
