/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A file of pages for each CPU, where the file system has no sparse files. */
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "file/part-private.h"

static struct formatted spool_suffix(uint32_t index)
{
	return text_printf(SUFFIX_PART ".cpu%" PRIu32, index);
}

int spool_create(struct part *part, uint32_t index, struct error *error)
{
	part->streams[index].fd =
		location_create_file(&part->location, spool_suffix(index).text, error);
	if (part->streams[index].fd < 0)
		return -1;

	return io_sync_directory(part->location.dir_fd) < 0 ? part_error(part, "sync", error) : 0;
}

int spool_reopen(struct part *part, uint32_t index, struct error *error)
{
	struct stream *stream = &part->streams[index];
	struct stat own, spool;

	stream->fd = location_open_file(&part->location, spool_suffix(index).text, error);
	if (stream->fd < 0)
		return error->code == ENOENT ? 0 : -1;

	if (fstat(part->fd, &own) < 0 || fstat(stream->fd, &spool) < 0)
		return part_error(part, "examine", error);
	if (own.st_uid != spool.st_uid)
		return error_set(error, "%s%s is another user's", part->location.path,
				 spool_suffix(index).text);
	return 0;
}

static int copy_into(int fd, const struct part *part, const struct buffer *header)
{
	uint64_t end = part->header.streams[0].offset + part_data_size(part);

	if (io_write_at(fd, header->data, header->size, 0) < 0)
		return -1;

	for (uint32_t index = 0; index < part->header.stream_count; index++)
		if (io_copy(part->streams[index].fd, 0, fd, part->header.streams[index].offset,
			    part->streams[index].size) < 0)
			return -1;

	if (!part->header.latency && ftruncate(fd, (off_t)end) < 0)
		return -1;

	return fdatasync(fd);
}

int spool_gather(struct part *part, const struct buffer *header, struct error *error)
{
	int fd;

	location_remove_file(&part->location, SUFFIX_COPY);
	fd = location_create_file(&part->location, SUFFIX_COPY, error);
	if (fd < 0)
		return -1;

	if (copy_into(fd, part, header) < 0 ||
	    location_rename_file(&part->location, SUFFIX_COPY, SUFFIX_PART) < 0) {
		part_error(part, "complete", error);
		location_remove_file(&part->location, SUFFIX_COPY);
		io_close(&fd);
		return -1;
	}

	for (uint32_t index = 0; index < part->header.stream_count; index++)
		if (part->streams[index].fd == part->fd)
			part->streams[index].fd = fd;

	io_close(&part->fd);
	part->fd = fd;
	part->live = false;
	return io_sync_directory(part->location.dir_fd) < 0 ? part_error(part, "sync", error) : 0;
}

void spool_remove_all(const struct part *part)
{
	for (uint32_t index = 0; index < part->header.stream_count; index++)
		location_remove_file(&part->location, spool_suffix(index).text);
}
