/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Preloaded, this makes each path that ends in a word of $HIDE_FILES seem not to exist. */
#include <dlfcn.h>
#include <errno.h>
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

int openat(int dir_fd, const char *path, int flags, mode_t mode)
{
	int (*real)(int, const char *, int, ...) = dlsym(RTLD_NEXT, "openat");

	return is_hidden(path) ? -1 : real(dir_fd, path, flags, mode);
}

int faccessat(int dir_fd, const char *path, int mode, int flags)
{
	int (*real)(int, const char *, int, int) = dlsym(RTLD_NEXT, "faccessat");

	return is_hidden(path) ? -1 : real(dir_fd, path, mode, flags);
}
