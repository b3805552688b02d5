/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "state/reserved-file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"

#define LARGEST_FILE (128 * MIB)

static struct formatted spare_name(const char *name)
{
	return text_printf("%s.spare", name);
}

static int pad(int fd, size_t count)
{
	CLEANUP(buffer_clear) struct buffer spaces = { 0 };

	buffer_fill(&spaces, ' ', count);
	errno = ENOMEM;
	return spaces.failed ? -1 : io_write(fd, spaces.data, spaces.size);
}

int reserved_file_create(int dir_fd, const char *name, size_t size)
{
	CLEANUP(io_close) int fd = openat(dir_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int code;

	if (fd < 0)
		return errno == EEXIST ? 0 : -1;
	if (pad(fd, size) == 0)
		return 0;

	code = errno;
	unlinkat(dir_fd, name, 0);
	errno = code;
	return -1;
}

int reserved_file_write(int dir_fd, const char *name, const struct buffer *text)
{
	CLEANUP(io_close) int fd = openat(dir_fd, name, O_WRONLY | O_CLOEXEC);
	uint64_t size;

	if (fd < 0 || io_size(fd, &size) < 0 || io_write(fd, text->data, text->size) < 0 ||
	    pad(fd, (size_t)subtract_or_zero(size, text->size)) < 0)
		return -1;

	/* A text that grows gets more room early, if there is any. */
	if (text->size > size / 2)
		pad(fd, text->size);
	return 0;
}

int reserved_file_create_pair(int dir_fd, const char *name, size_t size)
{
	if (reserved_file_create(dir_fd, name, size) < 0)
		return -1;
	return reserved_file_create(dir_fd, spare_name(name).text, size);
}

/* musl has no renameat2(). */
int reserved_file_replace(int dir_fd, const char *name, const struct buffer *text)
{
	struct formatted spare = spare_name(name);

	if (reserved_file_write(dir_fd, spare.text, text) < 0)
		return -1;
	return (int)syscall(SYS_renameat2, dir_fd, spare.text, dir_fd, name, RENAME_EXCHANGE);
}

int reserved_file_read(int dir_fd, const char *name, struct buffer *text)
{
	size_t size;

	if (io_read_file(dir_fd, name, text, LARGEST_FILE) < 0)
		return -1;

	for (size = text->size; size && text->data[size - 1] == ' ';)
		size--;
	buffer_truncate(text, size);
	return 0;
}
