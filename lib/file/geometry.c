/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How a new partial file is laid out, found by trying what its file system can do. */
#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/io.h"
#include "file/part-private.h"
#include "file/part.h"

/* A multiple of every page and block size. */
#define REGION_STEP (8 * MIB)
#define SPARSE_PROBE_SIZE MIB

/* Room for the finished header and the last steps' own needs, after the regions. */
#define TAIL_ROOM (HEADER_MAX_SIZE + 8 * MIB)

static bool holes_are_free(int fd)
{
	struct stat status;

	return ftruncate(fd, SPARSE_PROBE_SIZE) == 0 && fstat(fd, &status) == 0 &&
	       (uint64_t)status.st_blocks * 512 < SPARSE_PROBE_SIZE / 2;
}

static uint64_t largest_file(int fd)
{
	uint64_t size = 1024 * TIB;

	while (size > MIB && lseek(fd, (off_t)(size - 1), SEEK_SET) < 0)
		size /= 2;
	return size - 1;
}

/* One CPU may produce everything, and there is no use for more room than that. */
static uint64_t ideal_region(const struct part *part)
{
	struct statvfs disk;
	uint64_t size = TIB;

	if (fstatvfs(part->fd, &disk) == 0 && disk.f_blocks)
		size = (uint64_t)disk.f_blocks * disk.f_frsize;
	if (part->max_size)
		size = MIN(size, part->max_size);
	return round_up(MIN(size, 1024 * TIB / part->header.stream_count), REGION_STEP);
}

int geometry_choose(struct part *part, struct error *error)
{
	part->largest_file = largest_file(part->fd);
	part->region_size = holes_are_free(part->fd) ? ideal_region(part) : 0;

	while (part->region_size && ftruncate(part->fd, (off_t)(part_tail(part) + TAIL_ROOM)) < 0) {
		if (errno != EFBIG && errno != EINVAL)
			return part_error(part, "extend", error);
		part->region_size = round_down(part->region_size / 4 * 3, REGION_STEP);
	}

	if (ftruncate(part->fd, part->region_size ? (off_t)part_tail(part) : 0) < 0)
		return part_error(part, "extend", error);
	return 0;
}

int geometry_reserve(struct part *part, struct error *error)
{
	static const char zeros[64 * KIB];
	uint64_t size = round_up(2 * (PART_RESERVED_NAMES + part->trailer.size), sizeof(zeros));
	uint64_t tail = part_tail(part);

	if (!part->region_size || fallocate(part->fd, 0, (off_t)tail, (off_t)size) == 0)
		return 0;

	for (uint64_t done = 0; done < size; done += sizeof(zeros))
		if (io_write_at(part->fd, zeros, sizeof(zeros), tail + done) < 0)
			return part_error(part, "write", error);

	return 0;
}
