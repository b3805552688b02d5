/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "file/location.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"

#define SUFFIX_PROBE SUFFIX_PART ".try"
#define LONGEST_SUFFIX (sizeof(SUFFIX_PART ".cpu65535") - 1)

static struct formatted with_suffix(const struct location *location, const char *suffix)
{
	return text_printf("%s%s", location->name, suffix);
}

static struct formatted descriptor_link(int fd)
{
	return text_printf("/proc/self/fd/%d", fd);
}

static int open_directory(const char *directory, bool restricted, struct error *error)
{
	struct open_how how = {
		.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
		.resolve = RESOLVE_NO_MAGICLINKS,
	};
	int fd;

	if (restricted)
		fd = (int)syscall(SYS_openat2, AT_FDCWD, directory, &how, sizeof(how));
	else
		fd = open(directory, (int)how.flags);
	if (fd >= 0)
		return fd;

	error_errno(error, "cannot open the directory %s", directory);
	if (restricted && error->code == ENOSYS)
		error_append(error, "; a member's path needs openat2(2), which this kernel or its "
				    "seccomp filter lacks; flyrec supports Linux 5.10 and later");
	return -1;
}

/* The kernel knows the directory's absolute path; @directory is for when /proc is missing. */
static int describe(struct location *location, const char *directory, struct error *error)
{
	char real[PATH_MAX] = "";

	if (readlink(descriptor_link(location->dir_fd).text, real, sizeof(real) - 1) > 0)
		directory = real;

	if (!text_format(location->path, sizeof(location->path) - LONGEST_SUFFIX, "%s%s%s",
			 directory, text_ends_with(directory, "/") ? "" : "/", location->name))
		return error_usage(error, "the path of %s is too long", location->name);
	return 0;
}

int location_open(struct location *location, int dir_fd, const char *path, bool restricted,
		  struct error *error)
{
	const char *name = path_name(path);
	char directory[PATH_MAX] = ".";

	location->dir_fd = -1;
	if (!text_format(location->name, sizeof(location->name) - LONGEST_SUFFIX, "%s", name))
		return error_usage(error, "the file name %.40s... is longer than %zu bytes", name,
				   NAME_MAX - LONGEST_SUFFIX);

	if (name != path)
		text_format(directory, sizeof(directory), "%.*s", (int)(name - path), path);
	if (dir_fd < 0)
		location->dir_fd = open_directory(directory, restricted, error);
	else if ((location->dir_fd = fcntl(dir_fd, F_DUPFD_CLOEXEC, 0)) < 0)
		error_errno(error, "cannot open the directory %s", directory);

	return location->dir_fd < 0 ? -1 : describe(location, directory, error);
}

void location_close(struct location *location)
{
	io_close(&location->dir_fd);
}

int location_revive(struct location *location, bool restricted, struct error *error)
{
	CLEANUP(io_close) int fd = -1;
	struct formatted directory = path_directory(location->path);
	struct stat old;

	if (fstat(location->dir_fd, &old) < 0 || old.st_nlink)
		return 0;

	if (io_make_directories(directory.text, old.st_mode & 07777) < 0)
		return error_errno(error, "cannot make the deleted directory %s again",
				   directory.text);
	fd = open_directory(directory.text, restricted, error);
	if (fd < 0)
		return -1;

	/* Some network file systems count no links at all. */
	if (io_is_deleted(fd))
		return 0;
	return dup3(fd, location->dir_fd, O_CLOEXEC) < 0 ?
		       error_errno(error, "cannot open the directory %s", directory.text) :
		       1;
}

/* Returns 1 if the file exists and 0 if it does not. */
static int look_up(const struct location *location, const char *suffix, struct stat *status,
		   struct error *error)
{
	if (fstatat(location->dir_fd, with_suffix(location, suffix).text, status,
		    AT_SYMLINK_NOFOLLOW) == 0)
		return 1;
	return errno == ENOENT ? 0 : error_errno(error, "cannot write %s", location->path);
}

static const char *describe_irregular(mode_t mode)
{
	if (S_ISDIR(mode))
		return "a directory";

	return S_ISLNK(mode) ? "a symbolic link" : "not a regular file";
}

static int check_replaceable(const struct location *location, const char *suffix,
			     struct error *error)
{
	uid_t user = (uid_t)setfsuid((uid_t)-1);
	struct stat file, directory;
	int found = look_up(location, suffix, &file, error);

	if (found <= 0)
		return found;
	if (!S_ISREG(file.st_mode))
		return error_set(error, "%s%s is %s; choose another name with -o", location->path,
				 suffix, describe_irregular(file.st_mode));

	if (user != 0 && user != file.st_uid && fstat(location->dir_fd, &directory) == 0 &&
	    (directory.st_mode & S_ISVTX) && user != directory.st_uid)
		return error_set(error, "%s%s is another user's; choose another name with -o",
				 location->path, suffix);
	return 1;
}

static int refuse_partial_file(const struct location *location, struct error *error)
{
	int fd = location_open_file(location, SUFFIX_PART, error);

	if (fd < 0 && error->code == EWOULDBLOCK)
		return error_append(error, "; choose another name with -o");

	io_close(&fd);
	return error_set(error,
			 "%s" SUFFIX_PART " is in the way; complete it with `flyrec recover`, "
			 "remove it, or choose another name with -o",
			 location->path);
}

int location_check(const struct location *location, struct error *error)
{
	int found = check_replaceable(location, "", error);
	struct stat status;

	if (found > 0)
		found = check_replaceable(location, SUFFIX_OLD, error);
	if (found >= 0)
		found = look_up(location, SUFFIX_PART, &status, error);
	return found > 0 ? refuse_partial_file(location, error) : found;
}

/* A file system without locks is no reason not to record. */
static int lock(const struct location *location, const char *suffix, int fd, struct error *error)
{
	if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
		return fd;

	io_close(&fd);
	return error_with_code(error, EWOULDBLOCK, "%s%s is being written by a running session",
			       location->path, suffix);
}

int location_create_file(const struct location *location, const char *suffix, struct error *error)
{
	int fd = openat(location->dir_fd, with_suffix(location, suffix).text,
			O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd >= 0)
		return lock(location, suffix, fd, error);

	error_errno(error, "cannot create %s%s", location->path, suffix);
	if (error->code == EACCES || error->code == EROFS || error->code == EPERM)
		error_append(error, "; choose a writable directory with -o");
	return -1;
}

int location_check_writable(const struct location *location, struct error *error)
{
	int fd;

	location_remove_file(location, SUFFIX_PROBE);
	fd = location_create_file(location, SUFFIX_PROBE, error);
	if (fd < 0)
		return -1;

	io_close(&fd);
	location_remove_file(location, SUFFIX_PROBE);
	return 0;
}

int location_open_file(const struct location *location, const char *suffix, struct error *error)
{
	struct stat status;
	int found = look_up(location, suffix, &status, error), fd;

	/* Opening a device can have side effects, so check the type before as well as after. */
	if (found > 0 && !S_ISREG(status.st_mode))
		return error_set(error, "%s%s is not a regular file", location->path, suffix);

	fd = openat(location->dir_fd, with_suffix(location, suffix).text,
		    O_RDWR | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) < 0 || fcntl(fd, F_SETFL, 0) < 0)
		error_errno(error, "cannot open %s%s", location->path, suffix);
	else if (!S_ISREG(status.st_mode))
		error_set(error, "%s%s is not a regular file", location->path, suffix);
	else
		return lock(location, suffix, fd, error);

	io_close(&fd);
	return -1;
}

/* Goes through O_PATH, so that a device or FIFO that has taken the name is never opened. */
int location_open_direct(const struct location *location, int fd)
{
	CLEANUP(io_close) int handle = openat(location->dir_fd, with_suffix(location, SUFFIX_PART).text,
				  O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (!io_is_at(handle, fd, ""))
		return -1;

	return open(descriptor_link(handle).text, O_WRONLY | O_DIRECT | O_CLOEXEC);
}

int location_remove_file(const struct location *location, const char *suffix)
{
	return unlinkat(location->dir_fd, with_suffix(location, suffix).text, 0);
}

int location_rename_file(const struct location *location, const char *from_suffix,
			 const char *to_suffix)
{
	return renameat(location->dir_fd, with_suffix(location, from_suffix).text, location->dir_fd,
			with_suffix(location, to_suffix).text);
}

int location_publish(const struct location *location, const char *suffix, int fd,
		     struct error *error)
{
	struct stat named, written;
	int found = look_up(location, suffix, &named, error);

	if (found < 0)
		return -1;
	if (fstat(fd, &written) < 0)
		return error_errno(error, "cannot examine %s" SUFFIX_PART, location->path);
	if (!found || named.st_ino != written.st_ino)
		return error_set(error,
				 "%s" SUFFIX_PART " was moved or removed while it was written",
				 location->path);

	if (location_rename_file(location, "", SUFFIX_OLD) < 0 && errno != ENOENT)
		return error_errno(error, "cannot keep the earlier %s as " SUFFIX_OLD,
				   location->path);
	if (location_rename_file(location, suffix, "") < 0)
		return error_errno(error, "cannot rename %s" SUFFIX_PART, location->path);
	return 0;
}
