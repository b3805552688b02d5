/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A part's disk space: its regions, how much more may be written, and preallocated blocks. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/io.h"
#include "base/units.h"
#include "file/part-private.h"
#include "options/settings.h"

#define SMALLEST_STEP (2 * MIB)
#define LARGEST_STEP (64 * MIB)

/* With less free space, one CPU's preallocated blocks could starve another CPU. */
#define PLENTY (256 * MIB)

/* A multiple of every page and block size. */
#define REGION_STEP (8 * MIB)
#define SPARSE_PROBE_SIZE MIB

/* Room after the regions for the journal, which holds the finished header. */
#define TAIL_ROOM (HEADER_MAX_SIZE + 8 * MIB)

static bool holes_are_free(int fd)
{
	struct stat status;

	return ftruncate(fd, SPARSE_PROBE_SIZE) == 0 && fstat(fd, &status) == 0 &&
	       (uint64_t)status.st_blocks * 512 < SPARSE_PROBE_SIZE / 2;
}

uint64_t geometry_largest_file(int fd)
{
	uint64_t size = 1024 * TIB;

	while (size > MIB && lseek(fd, (off_t)(size - 1), SEEK_SET) < 0)
		size /= 2;
	return size - 1;
}

/* One CPU may produce all events, so a region is as large as the disk or --max-size. */
static uint64_t ideal_region(const struct part *part)
{
	uint64_t size;

	io_measure_disk(part->fd, &size);
	if (!size)
		size = TIB;
	if (part->max_size)
		size = MIN(size, part->max_size);
	return round_up(MIN(size, 1024 * TIB / part->header.stream_count), REGION_STEP);
}

int geometry_choose(struct part *part, struct error *error)
{
	part->largest_file = geometry_largest_file(part->fd);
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

/* A file system that cannot preallocate is not thereby full. */
int space_grow_header(const struct part *part, uint64_t end)
{
	if (end <= part->map.end || fallocate(part->fd, FALLOC_FL_KEEP_SIZE, (off_t)part->map.end,
					      (off_t)(end - part->map.end)) == 0)
		return 0;
	return errno == ENOSPC || errno == EDQUOT ? -1 : 0;
}

static void limit_to(struct allowance *allowance, uint64_t bytes, enum end_reason reason)
{
	if (bytes < allowance->bytes) {
		allowance->bytes = bytes;
		allowance->reason = reason;
	}
}

static uint64_t floor_of(uint64_t min_free, uint64_t capacity)
{
	return min_free == MIN_FREE_DEFAULT ? MIN(capacity / 20, GIB) : min_free;
}

struct allowance space_for_dump(const struct part *part)
{
	uint64_t capacity, available = io_measure_disk(part->fd, &capacity);
	uint64_t floor = floor_of(part->min_free, capacity);

	return (struct allowance){
		.bytes = subtract_or_zero(available, floor),
		.reason = floor ? END_MIN_FREE : END_DISK_FULL,
		.min_free = floor,
	};
}

struct allowance space_allowance(struct part *part)
{
	uint64_t size = part_expected_size(part);
	uint64_t capacity, available = io_measure_disk(part->fd, &capacity);
	struct allowance allowance = { .bytes = UINT64_MAX,
				       .min_free = floor_of(part->min_free, capacity) };

	if (subtract_or_zero(available, allowance.min_free) < PLENTY / 2 && space_release(part))
		available = io_free_space(part->fd);
	allowance.spare = subtract_or_zero(available, allowance.min_free);

	if (part->max_size)
		limit_to(&allowance, subtract_or_zero(part->max_size, size), END_MAX_SIZE);
	if (allowance.min_free)
		limit_to(&allowance, allowance.spare, END_MIN_FREE);

	/* Spools are copied into one file at the end, which takes their size again. */
	if (!part->region_size) {
		limit_to(&allowance, subtract_or_zero(available, size + MIB) / 2, END_DISK_FULL);
		limit_to(&allowance, subtract_or_zero(part->largest_file, size + MIB),
			 END_FILE_SIZE);
	}

	allowance.bytes = round_down(allowance.bytes, part->layout.size);
	return allowance;
}

int space_explain(const struct part *part, const struct allowance *allowance, struct error *error)
{
	const char *path = part->location.path;

	switch (allowance->reason) {
	case END_MAX_SIZE:
		return error_usage(
			error,
			"max-size leaves no room after the header of %s; raise it, or "
			"use --kallsyms none",
			units_size(part_expected_size(part) - part_data_size(part)).text);
	case END_MIN_FREE:
		return error_set(error,
				 "the disk of %s is down to the %s that must stay free; make room "
				 "or lower --min-free",
				 path, units_size(allowance->min_free).text);
	case END_DISK_FULL:
		return error_set(
			error, "the disk of %s is full%s", path,
			part->live ?
				": without sparse files, completing a trace takes its size again" :
				"");
	default:
		return error_set(error, "%s is as large as its file system allows", path);
	}
}

void space_preallocate(struct part *part, struct stream *stream, uint64_t size,
		       const struct allowance *allowance)
{
	uint64_t step = MIN(MAX(stream->size / 32, SMALLEST_STEP), LARGEST_STEP);
	uint64_t start = MAX(stream->allocated, stream->size);
	uint64_t end = MIN(round_up(stream->size + size + step, MIB), part->region_size);

	if (stream->size + size <= stream->allocated || end <= start || allowance->spare < PLENTY)
		return;

	/* Errors are ignored: some blocks may be allocated, and retrying each write is futile. */
	fallocate(stream->fd, FALLOC_FL_KEEP_SIZE, (off_t)(stream->offset + start),
		  (off_t)(end - start));
	stream->allocated = end;
}

bool space_release(struct part *part)
{
	bool released = false;

	for (uint32_t index = 0; index < part->header.stream_count; index++) {
		struct stream *stream = &part->streams[index];
		uint64_t end = stream_footprint(part, stream);

		if (stream->allocated > end)
			released |= io_punch(stream->fd, stream->offset + end,
					     stream->allocated - end) == 0;
		stream->allocated = 0;
	}

	return released;
}
