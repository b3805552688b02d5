/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/process-code.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/io.h"
#include "format/event.h"
#include "format/mapping-history.h"
#include "kernel/program-file.h"

#define DELETED " (deleted)"

/* Room for about a thousand libraries. */
#define LONGEST_LINES (192 * KIB)

/* What a line of /proc/PID/maps says of a file. */
struct mapped_file {
	dev_t device;
	uint64_t inode;
	char path[PATH_MAX - 64];
};

static int read_proc(uint32_t pid, const char *name, struct buffer *text)
{
	return io_read_file(AT_FDCWD, text_printf("/proc/%" PRIu32 "/%s", pid, name).text, text,
			    64 * MIB);
}

static uint64_t number_after(const struct buffer *status, const char *label)
{
	const char *found = strstr(buffer_text(status), label);

	return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

/* An exec sets the program's size last of all. */
enum code_state process_code_measure(uint32_t pid, uint64_t *size)
{
	CLEANUP(buffer_clear) struct buffer status = { 0 };

	if (read_proc(pid, "status", &status) < 0)
		return errno == ENOENT || errno == ESRCH ? CODE_IS_GONE : CODE_IS_ABSENT;
	if (strstr(buffer_text(&status), "\nState:\tZ") && number_after(&status, "\nThreads:") <= 1)
		return CODE_IS_GONE;

	*size = number_after(&status, "\nVmExe:") + number_after(&status, "\nVmLib:");
	return number_after(&status, "\nVmExe:") ? CODE_IS_MAPPED : CODE_IS_ABSENT;
}

/* A JIT names its map after the pid that it sees, which is the last of NSpid. */
static void add_jit(uint32_t pid, const struct buffer *status, struct buffer *lines)
{
	const char *pids = strstr(buffer_text(status), "\nNSpid:\t");
	const char *last = pids ? memrchr(pids, '\t', strcspn(pids + 1, "\n") + 1) : NULL;
	struct formatted id =
		text_printf(MAPPING_JIT_ID "%" PRIu64, number_after(status, "\nUid:"));
	struct formatted path =
		text_printf("/tmp/perf-%lu.map", last ? strtoul(last, NULL, 10) : pid);

	mapping_encode(&(struct mapping){ .process = pid,
					  .end = MAPPING_NO_END,
					  .id = line_of(id.text),
					  .path = line_of(path.text) },
		       lines);
}

/* A line is "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH". */
static bool parse_code(struct line line, struct mapping *mapping, struct mapped_file *file)
{
	unsigned long major, minor;
	char *at;

	mapping->start = strtoull(line.start, &at, 16);
	mapping->end = strtoull(at + 1, &at, 16);
	if (line.start + line.length - at < (ptrdiff_t)strlen(" r-xp") || at[3] != 'x')
		return false;

	mapping->offset = strtoull(at + strlen(" r-xp"), &at, 16);
	major = strtoul(at, &at, 16);
	minor = strtoul(at + 1, &at, 16);
	file->device = makedev((unsigned int)major, (unsigned int)minor);
	file->inode = strtoull(at, &at, 10);
	at += strspn(at, " ");
	text_format(file->path, sizeof(file->path), "%.*s", (int)strcspn(at, "\n"), at);
	if (text_ends_with(file->path, DELETED))
		file->path[strlen(file->path) - strlen(DELETED)] = '\0';

	/* JITs keep their code in these. */
	return *file->path == '/' && !text_starts_with(file->path, "/memfd:") &&
	       strcmp(file->path, "/dev/zero") != 0;
}

/*
 * The path may lead to another file by now. overlayfs and btrfs give /proc another device than they
 * give stat(), and overlayfs adds high bits to an inode's number.
 */
static int open_if_same(const char *path, const struct mapped_file *file, bool by_device,
			struct stat *status)
{
	int fd = program_file_open(path, status);

	if (fd >= 0 && ((uint32_t)status->st_ino != (uint32_t)file->inode ||
			(by_device && status->st_dev != file->device)))
		io_close(&fd);
	return fd;
}

/* /proc/PID/map_files would take CAP_SYS_ADMIN. The last place is for a process in a chroot. */
static int open_mapped(uint32_t pid, const struct mapped_file *file, struct stat *status)
{
	int fd = open_if_same(text_printf("/proc/%" PRIu32 "/root%s", pid, file->path).text, file,
			      false, status);

	if (fd < 0)
		fd = open_if_same(text_printf("/proc/%" PRIu32 "/exe", pid).text, file, false,
				  status);
	return fd < 0 ? open_if_same(file->path, file, true, status) : fd;
}

static void add_file(struct mapping mapping, struct mapped_file *file, struct buffer *lines)
{
	struct program_id id = { MAPPING_NO_ID };
	struct stat status;
	CLEANUP(io_close) int fd = open_mapped(mapping.process, file, &status);

	if (fd >= 0 &&
	    program_file_locate(fd, mapping.offset, mapping.end - mapping.start, &mapping.address))
		id = program_file_id(fd, &status);

	text_make_printable(file->path);
	mapping.id = line_of(id.text);
	mapping.path = line_of(file->path);
	mapping_encode(&mapping, lines);
}

int process_code_read(uint32_t pid, struct buffer *lines)
{
	CLEANUP(buffer_clear) struct buffer status = { 0 }, maps = { 0 };
	struct mapping mapping = { .process = pid, .address = MAPPING_NO_ADDRESS };
	struct mapped_file file;

	if (read_proc(pid, "maps", &maps) < 0 || read_proc(pid, "status", &status) < 0)
		return -1;
	if (!maps.size || !number_after(&status, "\nVmExe:"))
		return io_fail(EAGAIN);

	add_jit(pid, &status, lines);
	for (struct line line = { 0 };
	     lines->size < LONGEST_LINES && text_next_line(buffer_text(&maps), &line);)
		if (parse_code(line, &mapping, &file))
			add_file(mapping, &file, lines);
	return lines->failed ? io_fail(ENOMEM) : 0;
}
