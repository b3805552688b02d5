/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The header of a partial file, laid out so that checkpoints can change it in place. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "file/part-private.h"
#include "file/part.h"

#define LAYOUT_VERSION 1
#define PARTIAL_MARK " (partial "
#define REGION_MARK ", region "
#define SPARE_NAMES_SIZE (256 * KIB)
/* A start and a rotation wait while the metadata is compressed. */
#define METADATA_LEVEL 1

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

int part_write_first_header(struct part *part, struct error *error)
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
