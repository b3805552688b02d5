/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whole reads and writes. These return 0, or -1 with errno set. */
#ifndef FLYREC_BASE_IO_H
#define FLYREC_BASE_IO_H

#include <errno.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/strlist.h"

static inline int io_fail(int code)
{
	errno = code;
	return -1;
}

/* Appends all that @fd gives. More than @limit bytes is EFBIG. */
int io_read_all(int fd, struct buffer *out, size_t limit);
int io_read_file(int dir_fd, const char *path, struct buffer *out, size_t limit);

/* Reads the number after @label at the start of a line. Returns whether there is one. */
bool io_read_number(const char *path, const char *label, uint64_t *value);

/* Adds the names in a directory, except "." and "..". */
int io_list_directory(int dir_fd, const char *path, struct strlist *names);

/* An early end of the file is ENODATA. */
int io_read_at(int fd, void *data, size_t size, uint64_t offset);

int io_write(int fd, const void *data, size_t size);
int io_write_at(int fd, const void *data, size_t size, uint64_t offset);

/* Replaces a file atomically, by rename. With @durable it also syncs the file and @dir_fd. */
int io_replace_file(int dir_fd, const char *path, const struct buffer *contents, mode_t mode,
		    bool durable);

/* Copies between two files, or within one if the ranges do not overlap. Reflinks where it can. */
int io_copy(int from_fd, uint64_t from, int to_fd, uint64_t to, uint64_t size);

int io_size(int fd, uint64_t *size);
bool io_is_deleted(int fd);

/* Whether @fd is the file at @path; or, if that is "", the same as @dir_fd. */
bool io_is_at(int fd, int dir_fd, const char *path);

/* Bytes that the caller may still write on @fd's file system, or UINT64_MAX if unknown. */
uint64_t io_measure_disk(int fd, uint64_t *capacity);
#define io_free_space(fd) io_measure_disk(fd, &(uint64_t){ 0 })

/* Returns a non-blocking eventfd, or -1 with @error set. */
int io_eventfd(struct error *error);

/* Makes @path with @mode, and any missing parents as the umask has them. */
int io_make_directories(const char *path, mode_t mode);

/* fsyncs a directory. @dir_fd may be an O_PATH descriptor. */
int io_sync_directory(int dir_fd);

/* Punches a hole: frees a range's blocks and keeps the file's size. */
int io_punch(int fd, uint64_t offset, uint64_t size);

/* Opens /dev/null on any closed descriptor 0 to 2, so that no trace file gets that number. */
void io_fill_standard_descriptors(void);

/* Closes *@fd if it is open, sets it to -1 and leaves errno alone. */
void io_close(int *fd);

#endif
