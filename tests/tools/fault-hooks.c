/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Linked into flyrecd-faulty with --wrap, so that the daemon's own I/O and allocation calls follow
 * the plan that `fault` sets. jansson's allocations do too.
 */
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/text.h"
#include "fault.h"

static struct fault_plan *plan;

static bool is_planned(const char *call)
{
	char word[40];

	if (!plan || plan->mode == FAULT_NONE)
		return false;

	text_format(word, sizeof(word), ",%s,", call);
	return !plan->calls[0] || strstr(plan->calls, word);
}

static bool must_fail(const char *call)
{
	if (!is_planned(call) || plan->mode == FAULT_SHORT)
		return false;
	if (++plan->seen != plan->chosen && plan->mode != FAULT_REFUSE)
		return false;

	text_format(plan->fired, sizeof(plan->fired), "%s", call);
	if (plan->mode == FAULT_KILL)
		kill(getpid(), SIGKILL);

	errno = strcmp(call, "malloc") == 0 ? ENOMEM : plan->code;
	return true;
}

/* An odd part, so that it ends in the middle of a page. */
static size_t shorten(const char *call, size_t size)
{
	if (!is_planned(call) || plan->mode != FAULT_SHORT || size < 1024)
		return size;

	plan->seen++;
	return size / 3 * 2 + 1;
}

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses, cert-dcl*)
#define WRAP_AS(call, type, name, failure, parameters, arguments)             \
	type __real_##name parameters;                                        \
	type __wrap_##name parameters;                                        \
	type __wrap_##name parameters                                         \
	{                                                                     \
		return must_fail(call) ? (failure) : __real_##name arguments; \
	}

#define WRAP(type, name, parameters, arguments) \
	WRAP_AS(#name, type, name, -1, parameters, arguments)
#define WRAP_ALLOCATOR(type, name, parameters, arguments) \
	WRAP_AS("malloc", type, name, NULL, parameters, arguments)

/* clang-format off */
WRAP_ALLOCATOR(void *, malloc, (size_t size), (size))
WRAP_ALLOCATOR(void *, calloc, (size_t count, size_t size), (count, size))
WRAP_ALLOCATOR(void *, realloc, (void *old, size_t size), (old, size))
WRAP_ALLOCATOR(void *, reallocarray, (void *old, size_t count, size_t size), (old, count, size))
WRAP_ALLOCATOR(char *, strdup, (const char *text), (text))

WRAP(int, open, (const char *path, int flags, mode_t mode), (path, flags, mode))
WRAP(int, openat, (int dir, const char *path, int flags, mode_t mode), (dir, path, flags, mode))
WRAP(ssize_t, read, (int fd, void *data, size_t size), (fd, data, size))
WRAP(ssize_t, pread, (int fd, void *data, size_t size, off_t at), (fd, data, size, at))
WRAP(ssize_t, write, (int fd, const void *data, size_t size), (fd, data, shorten("write", size)))
WRAP(ssize_t, pwrite, (int fd, const void *data, size_t size, off_t at),
     (fd, data, shorten("pwrite", size), at))
WRAP(off_t, lseek, (int fd, off_t at, int whence), (fd, at, whence))
WRAP(int, fstat, (int fd, struct stat *status), (fd, status))
WRAP(int, fstatat, (int dir, const char *path, struct stat *status, int flags),
     (dir, path, status, flags))
WRAP(int, fstatvfs, (int fd, struct statvfs *status), (fd, status))
WRAP(int, fsync, (int fd), (fd))
WRAP(int, fdatasync, (int fd), (fd))
WRAP(int, ftruncate, (int fd, off_t size), (fd, size))
WRAP(int, fallocate, (int fd, int mode, off_t at, off_t size), (fd, mode, at, size))
WRAP(int, flock, (int fd, int operation), (fd, operation))
WRAP(int, mkdirat, (int dir, const char *path, mode_t mode), (dir, path, mode))
WRAP(int, unlinkat, (int dir, const char *path, int flags), (dir, path, flags))
WRAP(int, renameat, (int from_dir, const char *from, int to_dir, const char *to),
     (from_dir, from, to_dir, to))
WRAP(int, pipe2, (int ends[2], int flags), (ends, flags))
WRAP(int, eventfd, (unsigned int count, int flags), (count, flags))
WRAP(ssize_t, copy_file_range, (int in, off_t *from, int out, off_t *to, size_t size, unsigned flags),
     (in, from, out, to, size, flags))
WRAP_AS(to ? "splice-out" : "splice-in", ssize_t, splice, -1,
	(int in, off_t *from, int out, off_t *to, size_t size, unsigned int flags),
	(in, from, out, to, to ? shorten("splice-out", size) : size, flags))
WRAP_AS("pthread_create", int, pthread_create, EAGAIN,
	(pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *), void *argument),
	(thread, how, run, argument))
/* clang-format on */

__attribute__((constructor)) static void install(void)
{
	plan = fault_plan_map();
	json_set_alloc_funcs(__wrap_malloc, free);
}
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses, cert-dcl*)
