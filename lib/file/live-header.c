/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The header of a partial file. It has room to spare, so that most checkpoints change it in place.
 * When something no longer fits, it is written anew under a journal, as when the file is finished.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/version.h"
#include "file/journal.h"
#include "file/part-private.h"

#define LAYOUT_VERSION 1
#define REGION_MARK ", region "
#define SPARE_NAMES_SIZE (256 * KIB)
#define SPARE_TEXT_SIZE (16 * KIB)
#define SECTOR_SIZE 512

int part_parse_version(struct part *part, struct error *error)
{
	const char *mark = strstr(part->header.version, HEADER_PARTIAL_MARK);
	char *rest;

	part->live = header_is_partial(&part->header);
	if (!part->live)
		return 0;

	if (strtoul(mark + strlen(HEADER_PARTIAL_MARK), &rest, 10) != LAYOUT_VERSION ||
	    !text_starts_with(rest, REGION_MARK))
		return error_set(error, "a later flyrec wrote it, and is needed to complete it");

	part->region_size = strtoull(rest + strlen(REGION_MARK), NULL, 10);
	return 0;
}

/* Encodes the trailer as it is now. Returns the offset of the CPU table in @out. */
static size_t encode_trailer(struct part *part, uint64_t offset, struct buffer *out)
{
	for (uint32_t index = 0; index < part->header.stream_count; index++) {
		const struct stream *stream = &part->streams[index];
		const struct cpustat stat = tail_leave_out(part, stream);
		struct header_stream *entry = &part->header.streams[index];

		entry->offset = stream->offset;
		entry->size = part->region_size ? stream->synced : 0;
		cpustat_encode(&stat, index % part->header.cpu_count, true, entry->stats);
	}
	return header_encode_trailer(&part->header, offset, out);
}

/* A power cut can tear a write, so only a text that has grown at its end is written in place. */
void part_replace_text(struct part *part, struct header_text *old, struct buffer *text)
{
	if (text->failed)
		return;
	part->needs_new_layout |= !text_starts_with(buffer_text(text), buffer_text(&old->text));
	buffer_move(&old->text, text);
}

static void take_task_history(struct part *part)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	uint64_t edition = names_history_edition(part->names);

	if (edition == part->history_edition)
		return;
	names_encode_history(part->names, &text);
	part->history_edition = text.failed ? 0 : edition;
	part_replace_text(part, &part->header.task_history, &text);
}

/* Running tasks may not be in the table yet, so allow for all of them. */
static uint64_t expected_names(const struct part *part)
{
	struct sysinfo machine = { 0 };
	uint64_t known = names_count(part->names);

	sysinfo(&machine);
	return MAX(known + known / 2, machine.procs);
}

static void make_room_for(struct header_text *text, uint64_t expected)
{
	text->room = (size_t)round_up(2 * MAX(text->text.size, expected), SPARE_TEXT_SIZE) +
		     SPARE_TEXT_SIZE;
}

static void fill_slots(struct part *part, char *slots, uint64_t size)
{
	names_touch_blocks(part->names);
	part->name_blocks = 0;
	for (size_t index = 0;
	     (index + 1) * NAMES_BLOCK_SIZE <= size &&
	     names_take_changed_block(part->names, &index, slots + index * NAMES_BLOCK_SIZE);)
		part->name_blocks = ++index;
}

/*
 * Encodes the names and the trailer, for the @layout whose names' offset is set. A disk writes a
 * sector whole or not at all, so no name and no table entry may straddle two.
 */
static void encode_after_metadata(struct part *part, struct live_layout *layout, struct buffer *out)
{
	struct header *header = &part->header;
	uint64_t text_start = layout->map.names + header_names_prefix(header);
	uint64_t tasks = expected_names(part);
	size_t table, start = out->size;

	make_room_for(&header->coverage, 0);
	make_room_for(&header->task_history, tasks * NAMES_SLOT_SIZE);
	table = encode_trailer(part, 0, &layout->trailer);
	layout->slots_offset = round_up(text_start, NAMES_SLOT_SIZE);
	layout->slots_size = round_up(tasks * NAMES_SLOT_SIZE, NAMES_BLOCK_SIZE) + SPARE_NAMES_SIZE;
	layout->map.trailer = round_up(layout->slots_offset + layout->slots_size + table,
				       HEADER_TABLE_ENTRY_SIZE) -
			      table;
	buffer_truncate(&layout->trailer, 0);
	encode_trailer(part, layout->map.trailer, &layout->trailer);

	buffer_clear(&header->names);
	buffer_fill(&header->names, '\n', (size_t)(layout->map.trailer - text_start));
	if (!header->names.failed)
		fill_slots(part, header->names.data + (layout->slots_offset - text_start),
			   layout->slots_size);
	header_encode_names(header, layout->map.names, out);
	buffer_add(out, layout->trailer.data, layout->trailer.size);
	layout->map.end = layout->map.names + (out->size - start);
	out->failed |= layout->trailer.failed || header->names.failed;
	buffer_clear(&header->names);
}

void part_take_layout(struct part *part, struct live_layout *layout)
{
	const struct header *header = &part->header;

	part->map = layout->map;
	part->slots_offset = layout->slots_offset;
	part->slots_size = layout->slots_size;
	buffer_move(&part->trailer, &layout->trailer);
	part->needs_new_layout = false;
	part->header_size =
		(size_t)(part->map.names + header->coverage.text.size +
			 subtract_or_zero(part->map.end - part->map.trailer,
					  header->coverage.room + header->task_history.room));
}

int part_write_first_header(struct part *part, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer bytes = { 0 };
	struct live_layout layout = { 0 };

	text_format(part->header.version, sizeof(part->header.version),
		    "flyrec %s" HEADER_PARTIAL_MARK "%d" REGION_MARK "%" PRIu64 ")", build_version,
		    LAYOUT_VERSION, part->region_size);
	if (part_write_metadata(part) < 0)
		return part_error(part, "write", error);

	take_task_history(part);
	layout.map.names = part->map.names;
	encode_after_metadata(part, &layout, &bytes);
	part_take_layout(part, &layout);
	if (bytes.failed)
		return error_no_memory(error);
	if (io_write_at(part->fd, bytes.data, bytes.size, part->map.names) < 0)
		return part_error(part, "write", error);
	return 0;
}

/* Replaying cuts off the journal, and with it the blocks that finishing needs. */
int part_settle_header(struct part *part, struct error *error)
{
	if (!part->header_is_torn)
		return 0;
	if (replay_stored_journal(part->fd) < 0)
		return part_error(part, "write", error);

	part->header_is_torn = false;
	return geometry_reserve(part, error);
}

/* The journal lies where that of finishing will. A blank block ends the header; see reopen.c. */
static int place_journal(const struct part *part, uint64_t header_end, struct journal *journal)
{
	uint64_t size;

	journal->data_start = round_up(header_end, NAMES_BLOCK_SIZE) + NAMES_BLOCK_SIZE;
	if (io_size(part->fd, &size) < 0)
		return -1;
	journal->origin = part->region_size ?
				  part_tail(part) :
				  MAX(round_up(size, JOURNAL_BLOCK_SIZE), journal->data_start);
	journal->final_size = journal->origin;

	errno = journal->patch.failed ? ENOMEM : EFBIG;
	return journal->patch.failed || journal->data_start > PART_FIRST_REGION ? -1 : 0;
}

/* Once the journal is on disk, the new layout is the file's, whatever fails after that. */
static int write_anew(struct part *part, struct error *error)
{
	CLEANUP(journal_clear) struct journal journal = { .trace_id = part->header.trace_id };
	bool has_metadata = part->next_metadata.bytes.size > 0;
	struct live_layout layout = { 0 };

	buffer_move(&journal.patch, &part->next_metadata.bytes);
	journal.patch_offset = has_metadata ? 0 : part->map.names;
	layout.map.names = journal.patch_offset + journal.patch.size;
	part->needs_new_layout = true;
	encode_after_metadata(part, &layout, &journal.patch);
	if (place_journal(part, layout.map.end, &journal) < 0 ||
	    space_grow_header(part, journal.data_start) < 0 ||
	    journal_write(part->fd, &journal) < 0) {
		part_error(part, "write", error);
		buffer_clear(&layout.trailer);
		return -1;
	}

	part_take_layout(part, &layout);
	if (has_metadata)
		part->metadata_edition = part->next_metadata.edition;
	part->header_is_torn = true;
	journal_clear(&journal);
	return part_settle_header(part, error);
}

/* Returns the number of blocks written. Blocks that a trim has emptied are blanked. */
static int write_names(struct part *part)
{
	size_t slot_blocks = (size_t)(part->slots_size / NAMES_BLOCK_SIZE), in_use;
	char block[NAMES_BLOCK_SIZE];
	int written = 0;

	for (size_t index = 0;
	     names_take_changed_block(part->names, &index, block) && index < slot_blocks;
	     written++) {
		if (io_write_at(part->fd, block, sizeof(block),
				part->slots_offset + index * NAMES_BLOCK_SIZE) < 0)
			return -1;
		part->name_blocks = MAX(part->name_blocks, index + 1);
	}

	in_use = (names_count(part->names) + NAMES_BLOCK_SLOTS - 1) / NAMES_BLOCK_SLOTS;
	memset(block, '\n', sizeof(block));
	for (; part->name_blocks > in_use; part->name_blocks--, written++)
		if (io_write_at(part->fd, block, sizeof(block),
				part->slots_offset + (part->name_blocks - 1) * NAMES_BLOCK_SIZE) <
		    0)
			return -1;
	return written;
}

static bool sector_differs(const struct part *part, const struct buffer *trailer, size_t start)
{
	return memcmp(trailer->data + start, part->trailer.data + start,
		      MIN(SECTOR_SIZE, trailer->size - start)) != 0;
}

/* Writes only the runs that differ from the trailer on disk. Returns 1 if there were any. */
static int write_trailer(struct part *part, const struct buffer *trailer)
{
	int written = 0;

	for (size_t start = 0, end; start < trailer->size; start = end + SECTOR_SIZE) {
		for (end = start; end < trailer->size && sector_differs(part, trailer, end);)
			end += SECTOR_SIZE;
		if (io_write_at(part->fd, trailer->data + start, MIN(end, trailer->size) - start,
				part->map.trailer + start) < 0)
			return -1;
		written |= end > start;
	}
	return written;
}

static bool fits_in_place(const struct part *part, const struct buffer *trailer)
{
	return !part->needs_new_layout && !part->next_metadata.bytes.size &&
	       !part->next_metadata.bytes.failed && trailer->size == part->trailer.size &&
	       names_count(part->names) <= part->slots_size / NAMES_SLOT_SIZE;
}

int part_update_header(struct part *part, bool finishes_next, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer trailer = { 0 };
	int counts, names, table;
	bool fits;

	if (part->resumed)
		return 0;
	if (part_settle_header(part, error) < 0)
		return -1;

	take_task_history(part);
	encode_trailer(part, part->map.trailer, &trailer);
	if (trailer.failed)
		return error_no_memory(error);
	fits = fits_in_place(part, &trailer);
	if (!fits && finishes_next)
		return 0;

	counts = part->region_size ? chunks_list_synced(part) : 0;
	if (!fits && counts >= 0)
		return write_anew(part, error);

	names = counts < 0 ? -1 : write_names(part);
	table = names < 0 ? -1 : write_trailer(part, &trailer);
	if (table < 0 || ((counts || names || table) && fdatasync(part->fd) < 0))
		return part_error(part, "write", error);

	buffer_move(&part->trailer, &trailer);
	return 0;
}
