/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "file/part.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "file/part-private.h"

#define LAYOUT_VERSION 1
#define PARTIAL_MARK " (partial "
#define REGION_MARK ", region "
#define SPARE_NAMES_SIZE (256 * KIB)
/* For the notes in the trailer, and for the names of the last moments. */
#define HEADER_SLACK (4 * KIB)
/* A start and a rotation wait while the metadata is compressed. */
#define METADATA_LEVEL 1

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
		.level = setup->level,
		.numbered = setup->numbered,
		.with_tgids = setup->with_tgids,
		.group = setup->group,
		.max_size = setup->max_size,
		.size_limit = rotates_first ? setup->rotate_size : setup->max_size,
		.min_free = setup->min_free,
	};
	part->names = setup->names ? setup->names : part->own_names;

	if (!part->names ||
	    (setup->description && header_copy_description(&part->header, setup->description) < 0))
		error_no_memory(error);
	else if (credentials_run(part->owner, open_as_owner, &(struct opening){ part, setup },
				 error) == 0)
		return part;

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
	part->header.wall_clock = *wall_clock;
}

void part_set_trigger(struct part *part, const struct firing *trigger)
{
	part->header.trigger = *trigger;
}

void part_set_remark(struct part *part, const char *remark)
{
	text_format(part->header.remark, sizeof(part->header.remark), "%s", remark);
}

void part_set_process_maps(struct part *part, struct process_maps *maps)
{
	struct buffer *options = &part->header.other_options;

	process_maps_encode(maps, options);
	if (options->failed) {
		buffer_clear(options);
		progress_warn(part->progress, "there was no memory for the processes' mappings");
	}
}

bool part_is_deleted(const struct part *part)
{
	struct stat status;

	return fstat(part->fd, &status) == 0 && !status.st_nlink;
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
		stream->chunked = part->header.storage.compression;
	}

	return 0;
}

size_t part_encode_trailer(struct part *part, struct buffer *out)
{
	for (uint32_t index = 0; index < part->header.stream_count; index++) {
		const struct stream *stream = &part->streams[index];
		const struct cpustat stat = tail_leave_out(part, stream);
		struct header_stream *entry = &part->header.streams[index];

		entry->offset = stream->offset;
		entry->size = part->region_size ? stream->synced : 0;
		cpustat_encode(&stat, index % part->header.cpu_count, true, entry->stats);
	}

	return header_encode_trailer(&part->header, part->map.trailer, out);
}

void part_choose_metadata(struct part *part, const struct header *header,
			  const struct buffer *symbols)
{
	part->has_new_metadata = true;
	part->metadata = *header;
	part->metadata.storage = part->header.storage;
	part->metadata.storage.level = METADATA_LEVEL;
	if (symbols)
		part->metadata.symbols = *symbols;

	buffer_clear(&part->packed_metadata);
	if (part->header.storage.compression)
		header_encode_metadata(&part->metadata, &part->packed_metadata);
}

uint64_t part_metadata_size(const struct part *part)
{
	return part->header.storage.compression ? part->packed_metadata.size :
						  header_metadata_size(&part->metadata);
}

void part_encode_metadata(const struct part *part, struct buffer *out)
{
	if (!part->header.storage.compression)
		header_encode_metadata(&part->metadata, out);
	buffer_add(out, part->packed_metadata.data, part->packed_metadata.size);
	out->failed |= part->packed_metadata.failed;
}

static int write_metadata(struct part *part)
{
	CLEANUP(buffer_clear) struct buffer packed = { 0 };

	part->has_new_metadata = false;
	if (!part->header.storage.compression)
		return header_write_metadata(&part->metadata, part->fd, &part->map.names,
					     part->defers_symbols ? &part->missing_symbols : NULL);

	buffer_move(&packed, &part->packed_metadata);
	part->map.names = packed.size;
	errno = ENOMEM;
	return packed.failed ? -1 : io_write_at(part->fd, packed.data, packed.size, 0);
}

/* Running tasks may not be in the table yet, so allow for all of them. */
static uint64_t expected_names(const struct part *part)
{
	struct sysinfo machine = { 0 };
	uint64_t known = names_count(part->names);

	sysinfo(&machine);
	return MAX(known, machine.procs);
}

/* A disk writes a sector whole or not at all, so no name and no table entry may straddle two. */
static void encode_after_metadata(struct part *part, struct buffer *out)
{
	size_t table = part_encode_trailer(part, &part->trailer);
	uint64_t text_start = part->map.names + header_names_prefix(&part->header);
	part->slots_offset = round_up(text_start, NAMES_SLOT_SIZE);
	part->slots_size = round_up(expected_names(part) * NAMES_SLOT_SIZE, NAMES_BLOCK_SIZE) +
			   SPARE_NAMES_SIZE;
	part->map.trailer =
		round_up(part->slots_offset + part->slots_size + table, HEADER_TABLE_ENTRY_SIZE) -
		table;
	buffer_truncate(&part->trailer, 0);
	part_encode_trailer(part, &part->trailer);

	buffer_fill(&part->header.names, '\n', (size_t)(part->map.trailer - text_start));
	header_encode_names(&part->header, part->map.names, out);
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

/* Returns the number of blocks written. Blocks that a trim has emptied are blanked. */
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
	CLEANUP(buffer_clear) struct buffer bytes = { 0 };

	text_format(part->header.version, sizeof(part->header.version),
		    PACKAGE_STRING PARTIAL_MARK "%d" REGION_MARK "%" PRIu64 ")", LAYOUT_VERSION,
		    part->region_size);
	if (write_metadata(part) < 0)
		return part_error(part, "write", error);

	encode_after_metadata(part, &bytes);

	if (bytes.failed)
		return error_no_memory(error);
	if (io_write_at(part->fd, bytes.data, bytes.size, part->map.names) < 0 ||
	    write_names(part) < 0)
		return part_error(part, "write", error);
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
	    write_first_header(part, error) < 0 || geometry_reserve(part, error) < 0)
		return -1;

	part_warn_if_public(part);
	allowance = space_allowance(part);
	return allowance.bytes ? 0 : space_explain(part, &allowance, error);
}

int part_create(struct part *part, struct metadata_view metadata, struct error *error)
{
	uint64_t room = MIN(io_free_space(part->location.dir_fd),
			    part->max_size ? part->max_size : UINT64_MAX);
	uint64_t symbols = storage_guess_size(&part->header.storage, metadata.header->symbols.size);

	/* Keep all symbols for a power cut, unless they would crowd out the events. */
	bool crowded = metadata.only_used_symbols && symbols > room / 4;

	part_choose_metadata(part, metadata.header, crowded ? &part->used_symbols : NULL);
	part->metadata_edition = metadata.edition - crowded;
	part->symbol_reserve = crowded ? part->max_size / 8 : 0;
	return credentials_run(part->owner, create_as_owner, part, error);
}

void part_defer_symbols(struct part *part)
{
	part->defers_symbols = true;
}

/* Of a table that has grown meanwhile, the lines that fit. The finished file has all of it. */
int part_write_symbols(struct part *part, struct metadata_view metadata, struct error *error)
{
	const struct buffer *symbols = &metadata.header->symbols;
	size_t size = (size_t)MIN(symbols->size, part->missing_symbols.size);

	while (size && symbols->data[size - 1] != '\n')
		size--;
	if (io_write_at(part->fd, symbols->data, size, part->missing_symbols.offset) < 0)
		return part_error(part, "write", error);
	return 0;
}

int part_continue(struct part *part, const struct checkpoint *boundary, struct error *error)
{
	for (uint32_t index = 0; index < part->header.stream_count; index++) {
		const struct tally *tally = &boundary->tallies[index];

		part->streams[index].read_earlier = tally->read;
		part->streams[index].stat.earlier = tally->read + tally->lost;
	}

	return part_update_header(part, error) < 0 ? -1 : part_sync_creation(part, error);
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

/* Writes only the bytes that differ from the trailer on disk. Returns 1 if there were any. */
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
	CLEANUP(buffer_clear) struct buffer trailer = { 0 };
	int counts, names, table;

	if (part->resumed)
		return 0;

	part_encode_trailer(part, &trailer);
	if (trailer.failed)
		return error_no_memory(error);

	counts = part->region_size ? chunks_list_synced(part) : 0;
	names = counts < 0 ? -1 : write_names(part);
	table = names < 0 ? -1 : write_trailer(part, &trailer);
	if (table < 0 || ((counts || names || table) && fdatasync(part->fd) < 0))
		return part_error(part, "write", error);

	buffer_move(&part->trailer, &trailer);
	return 0;
}
