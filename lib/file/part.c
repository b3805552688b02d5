/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "file/part.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "file/part-private.h"
#include "kernel/disks.h"

/* For the notes in the trailer, and for the names of the last moments. */
#define HEADER_SLACK (4 * KIB)

struct opening {
	struct part *part;
	const struct part_setup *setup;
};

static int open_as_owner(void *context, struct error *error)
{
	const struct opening *opening = context;
	const struct part_setup *setup = opening->setup;

	return location_open(&opening->part->location, setup->dir_fd, setup->path,
			     credentials_are_restricted(setup->owner), error);
}

struct part *part_new(const struct part_setup *setup, struct error *error)
{
	struct part *part = alloc_zeroed(sizeof(*part), error);
	bool rotates_first =
		setup->rotate_size && (!setup->max_size || setup->rotate_size < setup->max_size);

	if (!part)
		return NULL;

	*part = (struct part){
		.location.dir_fd = -1,
		.fd = -1,
		.owner = setup->owner,
		.progress = setup->progress,
		.layout = setup->layout,
		.own_names = setup->names ? NULL : names_new(),
		.keeps_cache = setup->keeps_cache,
		.is_temporary = setup->is_temporary,
		.level = setup->level,
		.numbered = setup->numbered,
		.with_tgids = setup->with_tgids,
		.group = setup->group,
		.max_size = setup->max_size,
		.size_limit = rotates_first ? setup->rotate_size : setup->max_size,
		.min_free = setup->min_free,
	};
	part->names = setup->names ? setup->names : part->own_names;

	if (!part->names || (setup->description &&
			     header_copy_description(&part->header, setup->description) < 0)) {
		error_no_memory(error);
	} else if (credentials_run(part->owner, open_as_owner, &(struct opening){ part, setup },
				   error) == 0) {
		disks_name_in(&part->header);
		return part;
	}

	part_free(part);
	return NULL;
}

void part_free(struct part *part)
{
	if (!part)
		return;

	for (uint32_t index = 0; part->streams && index < part->header.stream_count; index++)
		if (part->streams[index].fd != part->fd)
			io_close(&part->streams[index].fd);
	free(part->streams);
	io_close(&part->fd);
	location_close(&part->location);
	header_clear(&part->header);
	names_free(part->own_names);
	if (part->pids)
		counts_clear(part->pids);
	free(part->pids);
	buffer_clear(&part->used_symbols);
	buffer_clear(&part->packed_metadata);
	buffer_clear(&part->trailer);
	buffer_clear(&part->next_metadata.bytes);
	buffer_clear(&part->latency_text);
	free(part);
}

static int remove_as_owner(void *context, UNUSED struct error *error)
{
	const struct part *part = context;

	if (part->live && !part->region_size)
		spool_remove_all(part);
	return part_is_deleted(part) ? 0 : location_remove_file(&part->location, SUFFIX_PART);
}

void part_remove(struct part *part)
{
	if (part && part->fd >= 0)
		credentials_run(part->owner, remove_as_owner, part, IGNORE_ERROR);
}

const struct location *part_location(const struct part *part)
{
	return &part->location;
}

const struct header *part_header(const struct part *part)
{
	return &part->header;
}

struct page_layout part_layout(const struct part *part)
{
	return part->layout;
}

struct names *part_names(struct part *part)
{
	return part->names;
}

void part_set_date(struct part *part, int64_t date_us)
{
	part->header.date_us = date_us;
}

void part_set_wall_clock(struct part *part, const struct wall_clock *wall_clock)
{
	if (wall_clock->count && wall_clock_copy(&part->header.wall_clock, wall_clock) < 0)
		progress_warn(part->progress, "the time of day may be stale: out of memory");
}

void part_set_trigger(struct part *part, const struct firing *trigger)
{
	part->header.trigger = *trigger;
}

void part_set_remark(struct part *part, const char *remark)
{
	text_format(part->header.remark, sizeof(part->header.remark), "%s", remark);
}

void part_set_coverage(struct part *part, const struct buffer *text)
{
	CLEANUP(buffer_clear) struct buffer copy = { .failed = text->failed };

	buffer_add_text(&copy, buffer_text(text));
	if (copy.failed)
		progress_lose_count(part->progress);
	part_replace_text(part, &part->header.coverage, &copy);
}

void part_set_other_options(struct part *part, const struct buffer *options)
{
	buffer_truncate(&part->header.other_options, 0);
	buffer_add(&part->header.other_options, options->data, options->size);
	if (options->failed || part->header.other_options.failed) {
		buffer_clear(&part->header.other_options);
		progress_warn(part->progress, "there was no memory for the processes' mappings");
	}
}

bool part_is_deleted(const struct part *part)
{
	return io_is_deleted(part->fd);
}

void part_set_text(struct part *part, struct buffer *text)
{
	buffer_move(&part->latency_text, text);
}

void part_detach(struct part *part, struct names *names, struct progress *progress)
{
	part->names = part->own_names = names;
	part->progress = progress;
}

int part_stat(const struct part *part, struct stat *status)
{
	return fstat(part->fd, status);
}

uint64_t part_header_bytes(const struct part *part)
{
	return part->map.end;
}

uint64_t part_stream_capacity(const struct part *part)
{
	return part->region_size ? part->region_size : part->largest_file;
}

uint64_t part_count_lost(const struct part *part)
{
	uint64_t lost = 0;

	for (uint32_t index = 0; index < part->header.stream_count; index++)
		lost += part->streams[index].stat.lost;
	return lost;
}

int part_error(const struct part *part, const char *action, struct error *error)
{
	return error_errno(error, "cannot %s %s" SUFFIX_PART, action, part->location.path);
}

uint64_t part_data_size(const struct part *part)
{
	uint64_t size = 0;

	for (uint32_t index = 0; index < part->header.stream_count; index++)
		size += stream_footprint(part, &part->streams[index]);
	return size;
}

uint64_t part_names_size(const struct part *part)
{
	return names_text_size(part->names) * (part->with_tgids ? 2 : 1) +
	       names_history_size(part->names);
}

static uint64_t header_size_without_names(const struct part *part)
{
	return part->header_size + part->symbol_reserve + HEADER_SLACK;
}

uint64_t part_size_without_names(const struct part *part)
{
	return round_up(header_size_without_names(part), part->layout.size) + part_data_size(part);
}

/* Names count for a quarter of a size limit at most: those of tasks without events are dropped. */
uint64_t part_expected_size(const struct part *part)
{
	uint64_t names =
		MIN(part_names_size(part), part->size_limit ? part->size_limit / 4 : UINT64_MAX);

	return round_up(header_size_without_names(part) + names, part->layout.size) +
	       part_data_size(part);
}

uint64_t part_tail(const struct part *part)
{
	return PART_FIRST_REGION + part->header.stream_count * part->region_size;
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
		stream->chunked = part->header.storage.compression;
	}

	return 0;
}

static int create_as_owner(void *context, struct error *error)
{
	struct part *part = context;
	struct allowance allowance;

	part->fd = location_create_file(&part->location, SUFFIX_PART, error);
	if (part->fd < 0)
		return -1;

	part->live = true;
	if (geometry_choose(part, error) < 0 || part_make_streams(part, error) < 0 ||
	    part_write_first_header(part, error) < 0 || geometry_reserve(part, error) < 0)
		return -1;

	part_warn_if_public(part);
	allowance = space_allowance(part);
	return allowance.bytes ? 0 : space_explain(part, &allowance, error);
}

int part_create(struct part *part, struct metadata_view metadata, struct error *error)
{
	bool crowded = part_leaves_symbols_out(part, metadata);

	part_choose_metadata(part, metadata, crowded ? &part->used_symbols : NULL);
	part->metadata_edition = metadata.edition - crowded;
	part->created_edition = metadata.edition;
	part->symbol_reserve = crowded ? part->max_size / 8 : 0;
	return credentials_run(part->owner, create_as_owner, part, error);
}

int part_continue(struct part *part, const struct checkpoint *boundary, struct error *error)
{
	for (uint32_t index = 0; index < part->header.stream_count; index++) {
		const struct tally *tally = &boundary->tallies[index];

		part->streams[index].read_earlier = tally->read;
		part->streams[index].stat.earlier = tally->read + tally->lost;
		memcpy(part->streams[index].stat.kernel, tally->text, CPUSTAT_KERNEL_SIZE);
	}

	return part_update_header(part, false, error) < 0 ? -1 : part_sync_creation(part, error);
}

int part_sync_creation(const struct part *part, struct error *error)
{
	if (fdatasync(part->fd) < 0 || io_sync_directory(part->location.dir_fd) < 0)
		return part_error(part, "sync", error);

	if (!part->keeps_cache)
		posix_fadvise(part->fd, 0, (off_t)part->map.names, POSIX_FADV_DONTNEED);
	return 0;
}

void part_warn_if_public(const struct part *part)
{
	struct stat status;

	if (fstat(part->fd, &status) == 0 && (status.st_mode & S_IROTH))
		progress_warn(part->progress,
			      "this file system lets everyone read the file, and the kernel "
			      "addresses in it; mount it with umask=077");
}

void part_seal(struct part *part)
{
	for (uint32_t index = 0; index < part->header.stream_count; index++) {
		struct stream *stream = &part->streams[index];

		stream->sealed = stream->size;
		stream->chunks.sealed = stream->chunks.written;
	}
}

int part_sync_sealed(struct part *part, struct error *error)
{
	int synced_fd = -1;

	for (uint32_t index = 0; index < part->header.stream_count; index++) {
		const struct stream *stream = &part->streams[index];

		if ((stream->sealed == stream->synced && !stream->tail.joined) ||
		    stream->fd == synced_fd)
			continue;

		synced_fd = stream->fd;
		if (fdatasync(stream->fd) < 0)
			return part_error(part, "sync", error);
	}

	for (uint32_t index = 0; index < part->header.stream_count; index++)
		if (tail_commit(part, &part->streams[index]) < 0)
			return part_error(part, "write", error);

	for (uint32_t index = 0; index < part->header.stream_count; index++) {
		struct stream *stream = &part->streams[index];
		uint64_t start = round_down(stream->synced, part->layout.size);

		if (stream->sealed > stream->synced && !part->keeps_cache)
			posix_fadvise(stream->fd, (off_t)(stream->offset + start),
				      (off_t)(stream->sealed - start), POSIX_FADV_DONTNEED);
		stream->synced = stream->sealed;
		stream->chunks.synced = stream->chunks.sealed;
	}

	return 0;
}

/* After a failed fdatasync the kernel drops the dirty pages, and a retry would falsely succeed. */
void part_roll_back(struct part *part)
{
	for (uint32_t index = 0; index < part->header.stream_count; index++) {
		struct stream *stream = &part->streams[index];

		stream->size = stream->synced;
		stream->chunks.written = stream->chunks.synced;
		tail_roll_back(stream);
	}
}

int part_sync_pages(struct part *part, struct error *error)
{
	part_seal(part);
	if (part_sync_sealed(part, error) == 0)
		return 0;

	part_roll_back(part);
	return -1;
}
