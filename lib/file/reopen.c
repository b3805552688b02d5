/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reopens a file that a dead process left, in whatever state it is, and implements `recover`. */
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/units.h"
#include "file/journal.h"
#include "file/part-private.h"
#include "format/bytes.h"

static int read_header(struct part *part, struct error *error)
{
	header_clear(&part->header);
	if (header_read(part->fd, &part->header, &part->map, error) < 0 ||
	    page_layout_of_file(&part->header, &part->layout, error) < 0)
		return -1;

	part->header.storage.level = part->level;
	return part_parse_version(part, error);
}

/* The header may be torn while there is a journal. If it is whole, the two must agree. */
static int resume_finishing(struct part *part, uint64_t trace_id, struct error *error)
{
	CLEANUP(journal_clear) struct journal journal = { 0 };
	bool readable = read_header(part, IGNORE_ERROR) == 0;
	int found = journal_read(part->fd, &journal);

	if (found < 0 && errno == ENOTSUP)
		return error_set(error, "a later flyrec wrote it, and is needed to complete it");
	if (found < 0)
		return error_errno(error, "cannot read its end");

	if (!trace_id && readable)
		trace_id = part->header.trace_id;
	if (!found || (trace_id && trace_id != journal.trace_id))
		return readable ? 0 : read_header(part, error);
	if (replay_journal(part->fd, &journal) < 0)
		return error_errno(error, "cannot close its gaps");
	return read_header(part, error);
}

/* Earlier releases put the names that had no slot in blocks after the header. */
static int load_names(struct part *part, struct error *error)
{
	char block[NAMES_BLOCK_SIZE + 1] = "";

	names_parse(part->names, buffer_text(&part->header.names), TIME_OF_SAVED_NAMES);
	for (uint64_t at = round_up(part->map.end, NAMES_BLOCK_SIZE); at < PART_FIRST_REGION;
	     at += NAMES_BLOCK_SIZE) {
		if (io_read_at(part->fd, block, NAMES_BLOCK_SIZE, at) < 0)
			return errno == ENODATA ? 0 : error_errno(error, "cannot read its names");
		if (!block[0])
			break;
		names_parse(part->names, block, TIME_OF_SAVED_NAMES);
	}
	return 0;
}

/* Without a trailer to compare with, the first checkpoint gives the header a new layout. */
static int load_layout(struct part *part, struct error *error)
{
	struct live_layout layout = { .map = part->map };
	uint64_t end = MAX(part->map.end, part->map.tables_end);
	char *trailer =
		buffer_extend(&layout.trailer, (size_t)subtract_or_zero(MIN(end, HEADER_MAX_SIZE),
									part->map.trailer));

	if (!trailer || io_read_at(part->fd, trailer, layout.trailer.size, part->map.trailer) < 0)
		buffer_clear(&layout.trailer);
	layout.slots_offset =
		round_up(part->map.names + header_names_prefix(&part->header), NAMES_SLOT_SIZE);
	layout.slots_size = round_down(subtract_or_zero(part->map.trailer, layout.slots_offset),
				       NAMES_BLOCK_SIZE);
	part_take_layout(part, &layout);

	if (load_names(part, error) < 0)
		return -1;
	names_parse_history(part->names, buffer_text(&part->header.task_history.text), false);
	return 0;
}

/* These return 1 if the file lacks some of the @promised bytes, and -1 with errno set. */
static int load_pages(struct part *part, struct stream *stream, uint64_t promised, uint64_t room)
{
	room = round_down(room, part->layout.size);
	stream->size = stream->synced = round_down(MIN(promised, room), part->layout.size);
	if (part->live && readback_take_later(part, stream, room) < 0)
		return -1;
	return promised > room;
}

/* A dump is not synced until it is whole, so until its rename any chunk may be torn. */
static int load_final_chunks(struct part *part, struct stream *stream, uint64_t promised,
			     uint64_t room)
{
	if (!promised)
		return 0;
	if (readback_chunk_count(part, stream, room) < 0 ||
	    readback_find_chunks(part, stream, MIN(promised, room), stream->chunks.listed,
				 !part->renamed) < 0)
		return -1;
	return !stream->size || stream->chunks.written < stream->chunks.listed;
}

/* A handover leaves a count that is right, and has no time to go through the chunks. */
static int load_live_chunks(struct part *part, struct stream *stream, uint64_t promised,
			    uint64_t room)
{
	bool trusted = part->region_size && promised <= room && stream->stat.bytes == promised;

	stream->size = stream->synced = promised;
	if (readback_chunk_count(part, stream, room) < 0 ||
	    (trusted && readback_take_later(part, stream, room) < 0))
		return -1;

	if (trusted && stream->size == promised)
		stream->chunks.written = stream->chunks.synced =
			promised ? stream->chunks.listed : 0;
	else if (readback_find_chunks(part, stream, MIN(promised, room), UINT32_MAX, false) < 0 ||
		 readback_take_later(part, stream, room) < 0)
		return -1;

	return chunks_mend_padding(part, stream) < 0 ? -1 : stream->size < promised;
}

static int load_contents(struct part *part, struct stream *stream, uint64_t promised, uint64_t room)
{
	if (!stream->chunked)
		return load_pages(part, stream, promised, room);
	if (part->live)
		return load_live_chunks(part, stream, promised, room);
	return load_final_chunks(part, stream, promised, room);
}

/* Returns 1 if the file lacks pages that its header lists. */
static int load_stream(struct part *part, uint32_t index, struct error *error)
{
	const struct header_stream *entry = &part->header.streams[index];
	struct stream *stream = &part->streams[index];
	bool spooled = part->live && !part->region_size;
	uint64_t promised, room = 0;
	int missing;

	cpustat_decode(entry->stats, &stream->stat);
	promised = spooled ? stream->stat.bytes : entry->size;
	if (!part->live)
		*stream = (struct stream){ part->fd, entry->offset, .stat = stream->stat,
					   .chunked = entry->chunked };
	else if (entry->offset != stream->offset)
		return error_set(error, "the pages of CPU %" PRIu32 " are not in their region",
				 index % part->header.cpu_count);

	if (spooled && spool_reopen(part, index, error) < 0)
		return -1;
	if (stream->fd >= 0 && io_size(stream->fd, &room) < 0)
		return error_errno(error, "cannot tell its size");

	room = subtract_or_zero(room, stream->offset);
	if (part->live && part->region_size)
		stream->allocated = room = MIN(room, part->region_size);

	missing = load_contents(part, stream, promised, room);
	if (missing < 0)
		return error_errno(error, "cannot read its pages");

	/* Recount if a crash fell between counts and sizes, or the kernel's count is inexact. */
	if ((stream->stat.bytes != stream->synced &&
	     !header_has_uncounted_page(&part->header, stream->synced, stream->stat.bytes)) ||
	    (part->live && !stream->stat.lost_exact))
		stream->stat.bytes = stream->stat.events = 0;
	return part_count_events(part, stream, error) < 0 ? -1 : missing;
}

static int shorten_entry(struct part *part, uint32_t index, struct error *error)
{
	const struct header_stream *entry = &part->header.streams[index];
	struct stream *stream = &part->streams[index];
	uint64_t listed =
		stream->chunked ? header_listed_size(&part->header, stream->size) : stream->size;
	char size[8];

	if (stream->size == entry->size)
		return 0;
	if (!entry->entry)
		return error_set(error, "it is cut short, and its CPU table is compressed");

	bytes_store(size, listed, sizeof(size), part->header.big_endian);
	if ((stream->chunked && stream->size &&
	     chunks_write_count(part, stream, stream->chunks.written) < 0) ||
	    io_write_at(part->fd, size, sizeof(size), entry->entry + 8) < 0)
		return error_errno(error, "cannot write its CPU table");
	return 0;
}

/* What is left of a chunk that was cut would look like bytes after the trace. */
static int drop_cut_chunk(const struct part *part)
{
	uint64_t promised = 0, end = round_up(part->map.end, part->layout.size), size;

	if (!part->header.storage.compression || !header_is_flyrecs(&part->header))
		return 0;

	for (uint32_t index = 0; index < part->header.stream_count; index++) {
		const struct stream *stream = &part->streams[index];

		promised = MAX(promised, stream->offset + part->header.streams[index].size);
		if (stream->size)
			end = MAX(end, stream->offset + stream_footprint(part, stream));
	}

	if (io_size(part->fd, &size) < 0)
		return -1;
	return size < promised || !part->renamed ? ftruncate(part->fd, (off_t)end) : 0;
}

/* Corrects the CPU table: readers refuse a whole file if one CPU's pages pass its end. */
static int shorten_table(struct part *part, struct error *error)
{
	for (uint32_t index = 0; index < part->header.stream_count; index++)
		if (shorten_entry(part, index, error) < 0)
			return -1;

	if (drop_cut_chunk(part) < 0 || fdatasync(part->fd) < 0)
		return error_errno(error, "cannot write it");
	return 0;
}

static int load_streams(struct part *part, struct error *error)
{
	bool truncated = false;

	if (part->region_size % part->layout.size ||
	    part->region_size > 1024 * TIB / part->header.stream_count + GIB)
		return error_set(error, "its region size is impossible");
	if (part_make_streams(part, error) < 0 ||
	    progress_set_cpu_count(part->progress, part->header.cpu_count, error) < 0)
		return -1;

	for (uint32_t index = 0; index < part->header.stream_count; index++) {
		int missing = load_stream(part, index, error);

		if (missing < 0)
			return -1;
		truncated |= missing;
		if (missing || !part->streams[index].stat.lost_exact)
			progress_lose_count(part->progress);
	}

	if (truncated)
		progress_warn(part->progress, "the file was cut short; %s of pages are left",
			      units_size(part_data_size(part)).text);
	return truncated && !part->live ? shorten_table(part, error) : 0;
}

/* The journal is truncated last. Trailing bytes mean that the header still points into holes. */
static int check_gaps_are_closed(const struct part *part, struct error *error)
{
	uint64_t end = part->map.end, size;

	if (part->header.latency || !header_is_flyrecs(&part->header))
		return 0;
	for (uint32_t index = 0; index < part->header.stream_count; index++)
		end = MAX(end,
			  part->header.streams[index].offset + part->header.streams[index].size);

	if (io_size(part->fd, &size) < 0)
		return error_errno(error, "cannot tell its size");
	if (size > round_up(end, part->layout.size))
		return error_set(error,
				 "its journal is damaged, so its pages cannot be put in place");
	return 0;
}

static int reopen_as_owner(void *context, struct error *error)
{
	struct part *part = context;
	uint64_t trace_id = part->header.trace_id;
	part->resumed = true;
	part->largest_file = UINT64_MAX;
	if (resume_finishing(part, trace_id, error) < 0)
		return -1;
	if (trace_id && trace_id != part->header.trace_id)
		return error_with_code(error, ESRCH, "it is another recording's file");

	if (!part->live && !part->renamed && check_gaps_are_closed(part, error) < 0)
		return -1;
	if (!part->live)
		part->region_size = 0;
	if (part->live && load_layout(part, error) < 0)
		return -1;
	/* Until a last checkpoint says otherwise, the pages end where their writer died. */
	part_set_cut_short(part, HOLE_CRASH);
	if (load_streams(part, error) < 0)
		return -1;
	return part_sync_pages(part, error);
}

int part_reopen(struct part *part, uint64_t trace_id, struct error *error)
{
	part->header.trace_id = trace_id;
	return credentials_run(part->owner, reopen_as_owner, part, error);
}

static int open_as_owner(void *context, struct error *error)
{
	struct part *part = context;

	part->fd = location_open_file(&part->location, SUFFIX_PART, error);
	part->renamed = part->fd < 0 && error->code == ENOENT;
	if (part->renamed)
		part->fd = location_open_file(&part->location, "", error);
	return part->fd < 0 ? -1 : !part->renamed;
}

int part_open_existing(struct part *part, struct error *error)
{
	return credentials_run(part->owner, open_as_owner, part, error);
}

int part_resume(struct part *part, struct error *error)
{
	if (!part->live || part->renamed)
		return error_set(error, "%s is complete already", part->location.path);

	part->largest_file = geometry_largest_file(part->fd);
	part->resumed = part->is_cut_short = false;
	buffer_clear(&part->header.names);
	space_release(part);
	return 0;
}

const struct cpustat *part_stream_counts(const struct part *part, uint32_t index)
{
	return &part->streams[index].stat;
}

void part_set_read(struct part *part, uint32_t index, uint64_t read)
{
	part->streams[index].read_earlier = read - part->streams[index].stat.events;
}

bool part_is_live(const struct part *part)
{
	return part->live;
}

/* A file with a torn header has no trace id. It is recognised by having no pages either. */
bool part_has_torn_header(const struct part *part)
{
	static const char zeros[sizeof(HEADER_MAGIC)];
	char start[sizeof(HEADER_MAGIC)] = "";
	CLEANUP(header_clear) struct header header = { 0 };
	struct header_map map;
	struct error error = { 0 };
	bool readable = header_read(part->fd, &header, &map, &error) == 0 || error.code;

	return !readable && pread(part->fd, start, strlen(HEADER_MAGIC), 0) >= 0 &&
	       (strcmp(start, HEADER_MAGIC) == 0 || memcmp(start, zeros, sizeof(zeros)) == 0) &&
	       lseek(part->fd, (off_t)PART_FIRST_REGION, SEEK_DATA) < 0;
}

bool part_has_trace_id(struct part *part, uint64_t trace_id)
{
	return header_read(part->fd, &part->header, &part->map, IGNORE_ERROR) == 0 &&
	       part->header.trace_id == trace_id;
}

void part_give_metadata(struct part *part, struct header *to)
{
	header_move_metadata(to, &part->header);
}

static int repair(struct part *part, bool named_partial, struct error *error)
{
	struct error cause;
	int partial = 1;

	if (named_partial)
		part->fd = location_open_file(&part->location, SUFFIX_PART, error);
	else
		partial = part_open_existing(part, error);
	if (part->fd < 0)
		return -1;

	if (part_reopen(part, 0, &cause) < 0)
		return error_with_code(error, cause.code, "cannot recover %s%s: %s",
				       part->location.path, partial ? SUFFIX_PART : "",
				       cause.message);

	if (part->live && !part->region_size && !partial)
		return error_set(error,
				 "%s needs its spool files; give it back the name that it was "
				 "recorded under, with " SUFFIX_PART,
				 part->location.path);

	if (part->live) {
		progress_lose_count(part->progress);
		progress_warn(part->progress,
			      "what happened after the last page in the file is not known");
	}
	return part_finish(part, error);
}

void part_repair(const char *path, struct progress *progress)
{
	const struct credentials self = { .uid = geteuid(), .gid = getegid() };
	char real[PATH_MAX];
	const struct part_setup setup = {
		.dir_fd = -1, .path = real, .owner = &self, .progress = progress
	};
	bool named_partial, repaired;
	struct error error;
	struct part *part;

	/* The user named this path, so symlinks in it are followed. */
	if (!realpath(path, real))
		text_format(real, sizeof(real), "%s", path);
	named_partial =
		text_ends_with(real, SUFFIX_PART) && strcmp(path_name(real), SUFFIX_PART) != 0;
	if (named_partial)
		real[strlen(real) - strlen(SUFFIX_PART)] = '\0';

	part = part_new(&setup, &error);
	repaired = part && repair(part, named_partial, &error) == 0;
	if (repaired)
		progress_end(progress, END_RECOVERED, NULL);
	else
		progress_fail(progress, &error);

	part_free(part);
	progress_set_state(progress, repaired ? STATE_COMPLETE : STATE_FAILED, true);
}
