/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "file/part.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "file/geometry.h"

#define LAYOUT_VERSION 1
#define PARTIAL_MARK " (partial "
#define REGION_MARK ", region "
#define SPARE_NAMES_SIZE (256 * KIB)
/* For the notes in the trailer, and for the names of the last moments. */
#define HEADER_SLACK (4 * KIB)
#define COUNT_CHUNK_SIZE (256 * KIB)

int part_init(struct part *part, struct error *error)
{
	*part = (struct part){ .location.dir_fd = -1, .fd = -1, .names = names_new() };
	return part->names ? 0 : error_no_memory(error);
}

int part_init_like(struct part *part, const struct part *base_path, struct error *error)
{
	if (part_init(part, error) < 0)
		return -1;

	part->layout = base_path->layout;
	part->keeps_cache = base_path->keeps_cache;
	part->max_size = base_path->max_size;
	part->size_limit = base_path->size_limit;
	part->with_tgids = base_path->with_tgids;
	return header_copy_description(&part->header, &base_path->header) < 0 ?
		       error_no_memory(error) :
		       0;
}

void part_close(struct part *part)
{
	for (uint32_t index = 0; part->streams && index < part->header.stream_count; index++)
		if (part->streams[index].fd != part->fd)
			io_close(&part->streams[index].fd);

	free(part->streams);
	part->streams = NULL;
	io_close(&part->fd);
	location_close(&part->location);
}

void part_clear(struct part *part)
{
	part_close(part);
	header_clear(&part->header);
	names_free(part->names);
	if (part->pids)
		counts_clear(part->pids);
	free(part->pids);
	buffer_clear(&part->trailer);
	buffer_clear(&part->latency_text);
}

int part_error(const struct part *part, const char *action, struct error *error)
{
	return error_errno(error, "cannot %s %s" SUFFIX_PART, action, part->location.path);
}

uint64_t part_data_size(const struct part *part)
{
	uint64_t size = 0;

	for (uint32_t index = 0; index < part->header.stream_count; index++)
		size += part->streams[index].size;
	return size;
}

uint64_t part_names_size(const struct part *part)
{
	return names_text_size(part->names) * (part->with_tgids ? 2 : 1);
}

static uint64_t header_size_without_names(const struct part *part)
{
	return part->map.names + part->symbol_reserve + (part->map.end - part->map.trailer) +
	       HEADER_SLACK;
}

uint64_t part_size_without_names(const struct part *part)
{
	return round_up(header_size_without_names(part), part->layout.size) + part_data_size(part);
}

/* Beyond their share, most are of tasks that have no events, and are left out at the finish. */
uint64_t part_header_size(const struct part *part)
{
	uint64_t names =
		MIN(part_names_size(part), part->size_limit ? part->size_limit / 4 : UINT64_MAX);

	return round_up(header_size_without_names(part) + names, part->layout.size);
}

int part_walk_pages(const struct part *part, const struct stream *stream, uint64_t start,
		    uint64_t size, int (*visit)(void *context, const uint8_t *page), void *context)
{
	size_t chunk_size = MAX(COUNT_CHUNK_SIZE, part->layout.size);
	uint8_t *chunk = size ? malloc(chunk_size) : NULL;
	int result = chunk || !size ? 0 : -1;

	for (uint64_t done = 0; done < size && result == 0; done += chunk_size) {
		size_t step = (size_t)MIN(chunk_size, size - done);

		result = io_read_at(stream->fd, chunk, step, stream->offset + start + done);
		for (size_t at = 0; at < step && result == 0; at += part->layout.size)
			result = visit(context, chunk + at);
	}

	if (size && result == 0 && !part->keeps_cache)
		posix_fadvise(stream->fd, (off_t)(stream->offset + start), (off_t)size,
			      POSIX_FADV_DONTNEED);
	free(chunk);
	return result;
}

uint64_t part_tail(const struct part *part)
{
	return PART_FIRST_REGION + part->header.stream_count * part->region_size;
}

uint64_t part_annex(const struct part *part)
{
	return round_up(part->map.end, NAMES_BLOCK_SIZE);
}

int part_parse_version(struct part *part, struct error *error)
{
	const char *mark = strstr(part->header.version, PARTIAL_MARK);
	char *rest;

	part->live = mark && text_starts_with(part->header.version, PACKAGE_NAME " ");
	if (!part->live)
		return 0;

	if (strtoul(mark + strlen(PARTIAL_MARK), &rest, 10) != LAYOUT_VERSION ||
	    !text_starts_with(rest, REGION_MARK))
		return error_set(error, "a later flyrec wrote it, and is needed to complete it");

	part->region_size = strtoull(rest + strlen(REGION_MARK), NULL, 10);
	return 0;
}

int part_make_streams(struct part *part, struct error *error)
{
	part->streams = calloc(part->header.stream_count, sizeof(*part->streams));
	if (!part->streams)
		return error_no_memory(error);

	for (uint32_t index = 0; index < part->header.stream_count; index++) {
		struct stream *stream = &part->streams[index];

		stream->fd = part->region_size ? part->fd : -1;
		stream->offset =
			part->region_size ? PART_FIRST_REGION + index * part->region_size : 0;
		stream->stat.lost_exact = true;
	}

	return 0;
}

/* Returns the offset of the CPU table in @out. */
static size_t encode_trailer(struct part *part, struct buffer *out)
{
	for (uint32_t index = 0; index < part->header.stream_count; index++) {
		const struct stream *stream = &part->streams[index];
		struct header_stream *entry = &part->header.streams[index];

		entry->offset = stream->offset;
		entry->size = part->region_size ? stream->synced : 0;
		cpustat_encode(&stream->stat, index % part->header.cpu_count, true, entry->stats);
	}

	return header_encode_trailer(&part->header, part->map.trailer, out);
}

/* Those that live now may not have been learnt yet. */
static uint64_t expected_names(const struct part *part)
{
	struct sysinfo machine = { 0 };
	uint64_t known = names_count(part->names);

	sysinfo(&machine);
	return MAX(known, machine.procs);
}

/* A disk writes a sector whole or not at all, so no name and no table entry may straddle two. */
static void encode_after_front(struct part *part, struct buffer *out)
{
	size_t table = encode_trailer(part, &part->trailer);
	uint64_t text_start;

	text_start = part->map.names + sizeof(uint64_t);
	part->slots_offset = round_up(text_start, NAMES_SLOT_SIZE);
	part->slots_size = round_up(expected_names(part) * NAMES_SLOT_SIZE, NAMES_BLOCK_SIZE) +
			   SPARE_NAMES_SIZE;
	part->map.trailer =
		round_up(part->slots_offset + part->slots_size + table, HEADER_TABLE_ENTRY_SIZE) -
		table;
	buffer_truncate(&part->trailer, 0);
	encode_trailer(part, &part->trailer);

	buffer_fill(&part->header.names, '\n', (size_t)(part->map.trailer - text_start));
	header_encode_names(&part->header, out);
	buffer_add(out, part->trailer.data, part->trailer.size);
	part->map.end = part->map.names + out->size;

	out->failed |= part->trailer.failed || part->header.names.failed;
	buffer_clear(&part->header.names);
}

static int write_name_block(const struct part *part, size_t index, const char *block)
{
	uint64_t place = (uint64_t)index * NAMES_BLOCK_SIZE;
	uint64_t offset = place < part->slots_size ? part->slots_offset + place :
						     part_annex(part) + place - part->slots_size;

	if (offset + NAMES_BLOCK_SIZE > PART_FIRST_REGION)
		return 0;
	return io_write_at(part->fd, block, NAMES_BLOCK_SIZE, offset);
}

/* Returns the number of blocks written. Those that a trim has emptied are blanked. */
static int write_names(struct part *part)
{
	char block[NAMES_BLOCK_SIZE];
	int written = 0;
	size_t in_use;

	for (size_t index = 0; names_take_changed_block(part->names, &index, block); written++) {
		if (write_name_block(part, index, block) < 0)
			return -1;
		part->name_blocks = MAX(part->name_blocks, index + 1);
	}

	in_use = (names_count(part->names) + NAMES_BLOCK_SLOTS - 1) / NAMES_BLOCK_SLOTS;
	memset(block, '\n', sizeof(block));
	for (; part->name_blocks > in_use; part->name_blocks--, written++)
		if (write_name_block(part, part->name_blocks - 1, block) < 0)
			return -1;
	return written;
}

static int write_first_header(struct part *part, struct error *error)
{
	struct buffer bytes = { 0 };
	int result = 0;

	text_format(part->header.version, sizeof(part->header.version),
		    PACKAGE_STRING PARTIAL_MARK "%d" REGION_MARK "%" PRIu64 ")", LAYOUT_VERSION,
		    part->region_size);
	if (header_write_metadata(part->front, part->fd, &part->map.names) < 0)
		return part_error(part, "write", error);

	part->front = NULL;
	encode_after_front(part, &bytes);

	if (bytes.failed)
		result = error_no_memory(error);
	else if (io_write_at(part->fd, bytes.data, bytes.size, part->map.names) < 0 ||
		 write_names(part) < 0)
		result = part_error(part, "write", error);

	buffer_clear(&bytes);
	return result;
}

int part_create(struct part *part, struct error *error)
{
	part->fd = location_create_file(&part->location, SUFFIX_PART, error);
	if (part->fd < 0)
		return -1;

	part->live = true;
	if (geometry_choose(part, error) < 0 || part_make_streams(part, error) < 0 ||
	    write_first_header(part, error) < 0)
		return -1;
	return geometry_reserve(part, error);
}

int part_sync_creation(const struct part *part, struct error *error)
{
	if (fdatasync(part->fd) < 0 || io_sync_directory(part->location.dir_fd) < 0)
		return part_error(part, "sync", error);

	if (!part->keeps_cache)
		posix_fadvise(part->fd, 0, (off_t)part->map.names, POSIX_FADV_DONTNEED);
	return 0;
}

void part_warn_if_public(const struct part *part, struct progress *progress)
{
	struct stat status;

	if (fstat(part->fd, &status) == 0 && (status.st_mode & S_IROTH))
		progress_warn(progress,
			      "this file system lets everyone read the file, and the kernel "
			      "addresses in it; mount it with umask=077");
}

void part_seal(struct part *part)
{
	for (uint32_t index = 0; index < part->header.stream_count; index++)
		part->streams[index].sealed = part->streams[index].size;
}

int part_sync_sealed(struct part *part, struct error *error)
{
	int synced_fd = -1;

	for (uint32_t index = 0; index < part->header.stream_count; index++) {
		const struct stream *stream = &part->streams[index];

		if (stream->sealed == stream->synced || stream->fd == synced_fd)
			continue;

		synced_fd = stream->fd;
		if (fdatasync(stream->fd) < 0)
			return part_error(part, "sync", error);
	}

	for (uint32_t index = 0; index < part->header.stream_count; index++) {
		struct stream *stream = &part->streams[index];

		if (stream->sealed > stream->synced && !part->keeps_cache)
			posix_fadvise(stream->fd, (off_t)(stream->offset + stream->synced),
				      (off_t)(stream->sealed - stream->synced),
				      POSIX_FADV_DONTNEED);
		stream->synced = stream->sealed;
	}

	return 0;
}

/* After a failure the kernel has dropped the pages, and a second try would not say so. */
void part_roll_back(struct part *part)
{
	for (uint32_t index = 0; index < part->header.stream_count; index++)
		part->streams[index].size = part->streams[index].synced;
}

int part_sync_pages(struct part *part, struct error *error)
{
	part_seal(part);
	if (part_sync_sealed(part, error) == 0)
		return 0;

	part_roll_back(part);
	return -1;
}

/* Returns 1 if there was a difference to write. */
static int write_trailer(struct part *part, const struct buffer *trailer)
{
	size_t start = 0, end = trailer->size;

	while (start < end && trailer->data[start] == part->trailer.data[start])
		start++;
	while (start < end && trailer->data[end - 1] == part->trailer.data[end - 1])
		end--;

	if (io_write_at(part->fd, trailer->data + start, end - start, part->map.trailer + start) <
	    0)
		return -1;
	return start < end;
}

int part_update_header(struct part *part, struct error *error)
{
	struct buffer trailer = { 0 };
	int names, table, result = 0;

	if (part->resumed)
		return 0;

	encode_trailer(part, &trailer);
	if (trailer.failed) {
		buffer_clear(&trailer);
		return error_no_memory(error);
	}

	names = write_names(part);
	table = names < 0 ? -1 : write_trailer(part, &trailer);
	if (table < 0 || ((names || table) && fdatasync(part->fd) < 0))
		result = part_error(part, "write", error);
	else
		buffer_move(&part->trailer, &trailer);

	buffer_clear(&trailer);
	return result;
}

/* Moves the count past a hole, which a damaged file may have a terabyte of. */
static void skip_hole(const struct part *part, struct stream *stream)
{
	off_t data = lseek(stream->fd, (off_t)(stream->offset + stream->stat.bytes), SEEK_DATA);

	if (data >= 0)
		stream->stat.bytes =
			MIN(round_down((uint64_t)data - stream->offset, part->layout.size),
			    stream->size);
	else if (errno == ENXIO)
		stream->stat.bytes = stream->size;
}

int part_count_events(struct part *part, struct stream *stream, struct error *error)
{
	size_t page_size = part->layout.size, chunk_size = MAX(COUNT_CHUNK_SIZE, page_size);
	struct cpustat *stat = &stream->stat;
	uint8_t *chunk;
	int result = 0;

	if (stat->bytes > stream->size || stat->bytes % page_size)
		stat->bytes = stat->events = 0;
	if (stat->bytes == stream->size)
		return 0;

	chunk = malloc(chunk_size);
	if (!chunk)
		return error_no_memory(error);

	while (stream->size - stat->bytes >= page_size) {
		size_t size =
			(size_t)round_down(MIN(chunk_size, stream->size - stat->bytes), page_size);
		struct page_summary page;

		if (io_read_at(stream->fd, chunk, size, stream->offset + stat->bytes) < 0) {
			result = part_error(part, "read", error);
			break;
		}

		for (size_t at = 0; at < size; at += page_size)
			if (page_summarize(&part->layout, chunk + at, &page))
				stat->events += page.events;
		stat->bytes += size;
		skip_hole(part, stream);
	}

	free(chunk);
	return result;
}
