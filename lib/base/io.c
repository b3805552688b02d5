/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/io.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/text.h"

#define CHUNK_SIZE (64 * KIB)

int io_read_all(int fd, struct buffer *out, size_t limit)
{
	char chunk[CHUNK_SIZE];

	for (;;) {
		ssize_t got = read(fd, chunk, sizeof(chunk));

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return (int)got;
		if (out->size + (size_t)got > limit)
			return io_fail(EFBIG);

		buffer_add(out, chunk, (size_t)got);
		if (out->failed)
			return io_fail(ENOMEM);
	}
}

int io_read_file(int dir_fd, const char *path, struct buffer *out, size_t limit)
{
	CLEANUP(io_close) int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return -1;

	return io_read_all(fd, out, limit);
}

bool io_read_number(const char *path, const char *label, uint64_t *value)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	char *end;

	io_read_file(AT_FDCWD, path, &text, MIB);
	for (struct line line = { 0 }; text_next_line(buffer_text(&text), &line);) {
		if (text_starts_with(line.start, label)) {
			*value = strtoull(line.start + strlen(label), &end, 10);
			return end > line.start + strlen(label);
		}
	}
	return false;
}

int io_list_directory(int dir_fd, const char *path, struct strlist *names)
{
	int fd = openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;
	int code;

	if (!directory) {
		io_close(&fd);
		return -1;
	}

	for (errno = 0; (entry = readdir(directory)); errno = 0) {
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
		    strlist_add(names, entry->d_name) < 0)
			break;
	}

	code = errno;
	closedir(directory);
	return code ? io_fail(code) : 0;
}

/* Adds one read's or write's result to *@done. A result of 0 fails with errno @stalled. */
static int advance(ssize_t moved, size_t *done, int stalled)
{
	if (moved < 0)
		return errno == EINTR ? 0 : -1;
	if (moved == 0)
		return io_fail(stalled);

	*done += (size_t)moved;
	return 0;
}

int io_read_at(int fd, void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));

		if (advance(got, &done, ENODATA) < 0)
			return -1;
	}

	return 0;
}

int io_write(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;)
		if (advance(write(fd, (const char *)data + done, size - done), &done, EIO) < 0)
			return -1;

	return 0;
}

int io_write_at(int fd, const void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t put =
			pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));

		if (advance(put, &done, EIO) < 0)
			return -1;
	}

	return 0;
}

int io_replace_file(int dir_fd, const char *path, const struct buffer *contents, mode_t mode,
		    bool durable)
{
	char temporary[PATH_MAX + 8];
	int fd, code = 0;

	text_format(temporary, sizeof(temporary), "%s.new", path);
	unlinkat(dir_fd, temporary, 0);
	fd = openat(dir_fd, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (fd < 0)
		return -1;

	/* Override the umask. This may fail on a file system without modes, which is harmless. */
	fchmod(fd, mode);
	if (io_write(fd, contents->data, contents->size) < 0 || (durable && fdatasync(fd) < 0) ||
	    renameat(dir_fd, temporary, dir_fd, path) < 0) {
		code = errno;
		unlinkat(dir_fd, temporary, 0);
	}

	io_close(&fd);
	if (code)
		return io_fail(code);
	return durable ? io_sync_directory(dir_fd) : 0;
}

int io_copy(int from_fd, uint64_t from, int to_fd, uint64_t to, uint64_t size)
{
	off_t source = (off_t)from, destination = (off_t)to;
	char chunk[CHUNK_SIZE];

	while (size) {
		ssize_t copied = copy_file_range(from_fd, &source, to_fd, &destination,
						 (size_t)MIN(size, GIB), 0);

		/* File systems refuse in many ways; a real I/O error recurs in the loop below. */
		if (copied <= 0)
			break;
		size -= (uint64_t)copied;
	}

	for (uint64_t done = 0; done < size; done += sizeof(chunk)) {
		size_t step = (size_t)MIN(size - done, sizeof(chunk));

		if (io_read_at(from_fd, chunk, step, (uint64_t)source + done) < 0 ||
		    io_write_at(to_fd, chunk, step, (uint64_t)destination + done) < 0)
			return -1;
	}

	return 0;
}

bool io_is_deleted(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && !status.st_nlink;
}

bool io_is_at(int fd, int dir_fd, const char *path)
{
	struct stat held, named;

	return fstat(fd, &held) == 0 &&
	       fstatat(dir_fd, path, &named, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0 &&
	       held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

int io_size(int fd, uint64_t *size)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return -1;

	*size = (uint64_t)status.st_size;
	return 0;
}

uint64_t io_measure_disk(int fd, uint64_t *capacity)
{
	struct statvfs disk;

	*capacity = 0;
	if (fstatvfs(fd, &disk) < 0 || !disk.f_blocks)
		return UINT64_MAX;

	*capacity = (uint64_t)disk.f_blocks * disk.f_frsize;
	return (uint64_t)disk.f_bavail * disk.f_frsize;
}

int io_eventfd(struct error *error)
{
	int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	return fd < 0 ? error_errno(error, "cannot make an event descriptor") : fd;
}

int io_make_directories(const char *path, mode_t mode)
{
	char parent[PATH_MAX];

	if (strlen(path) >= sizeof(parent))
		return io_fail(ENAMETOOLONG);

	memcpy(parent, path, strlen(path) + 1);
	for (char *end = strchr(parent, '/'); end; end = strchr(end + 1, '/')) {
		*end = '\0';
		mkdir(parent, 0755);
		*end = '/';
	}

	return mkdir(path, mode) < 0 && errno != EEXIST ? -1 : 0;
}

int io_sync_directory(int dir_fd)
{
	CLEANUP(io_close) int fd = openat(dir_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int result = fd < 0 ? -1 : fsync(fd);

	/* A write-only directory cannot be opened, and some file systems cannot fsync one. */
	return result < 0 && errno != EACCES && errno != EINVAL && errno != ENOSYS ? -1 : 0;
}

int io_punch(int fd, uint64_t offset, uint64_t size)
{
	if (!size)
		return 0;

	return fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
			 (off_t)size);
}

void io_fill_standard_descriptors(void)
{
	int fd;

	/* Read-only, so that writing to what was closed still fails. */
	while ((fd = open("/dev/null", O_RDONLY)) >= 0 && fd <= STDERR_FILENO)
		continue;
	io_close(&fd);
}

void io_close(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}
