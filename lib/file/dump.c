/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writes pages from memory. All sizes are known, so the file is written once, from start to end. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/io.h"
#include "file/part-private.h"
#include "format/chunk.h"

#define RUN_SIZE (512 * KIB)

/* For the file system's own blocks, and for the counts in the header. */
#define SLACK (128 * KIB)

/* What it takes to turn a ring's pages into the file's bytes, a run at a time. */
struct encoding {
	struct codec *codec; /* or NULL */
	size_t run_pages;
	struct buffer pages;
	struct buffer chunk;
};

static int begin_encoding(const struct part *part, struct encoding *encoding)
{
	enum compression compression = part->header.storage.compression;

	encoding->run_pages =
		(size_t)MAX((compression ? CHUNK_USUAL_SIZE : RUN_SIZE) / part->layout.size, 1);
	encoding->codec = compression ? codec_new(compression) : NULL;
	errno = ENOMEM;
	return compression && !encoding->codec ? -1 : 0;
}

static void clear_encoding(struct encoding *encoding)
{
	codec_free(encoding->codec);
	buffer_clear(&encoding->pages);
	buffer_clear(&encoding->chunk);
}

void part_set_pages(struct part *part, const struct dump_pages *streams)
{
	part->memory = streams;
}

static size_t count_pages(const struct part *part, uint32_t index)
{
	return part->memory[index].count;
}

static uint64_t count_all_pages(const struct part *part)
{
	uint64_t count = 0;

	for (uint32_t index = 0; index < part->header.stream_count; index++)
		count += count_pages(part, index);
	return count;
}

/* The bytes of the run that begins at page @first. Returns NULL with errno set. */
static struct buffer *encode_run(const struct part *part, uint32_t index, size_t first,
				 struct encoding *encoding)
{
	size_t end = MIN(first + encoding->run_pages, count_pages(part, index));
	struct buffer *pages = &encoding->pages;

	buffer_truncate(pages, 0);
	for (size_t i = first; i < end; i++)
		buffer_add(pages, dump_page(&part->memory[index], i), part->layout.size);
	errno = ENOMEM;
	if (pages->failed)
		return NULL;

	if (first == part->streams[index].left_out)
		page_forget_loss(&part->layout, (uint8_t *)pages->data);
	if (!encoding->codec)
		return pages;

	buffer_truncate(&encoding->chunk, 0);
	chunk_encode(encoding->codec, part->header.storage.level, part->header.big_endian,
		     pages->data, pages->size, &encoding->chunk);
	errno = ENOMEM;
	return encoding->chunk.failed ? NULL : &encoding->chunk;
}

/* The chunks are made again for writing, so that a dump needs no memory for them. */
static int measure_stream(struct part *part, uint32_t index, struct encoding *encoding)
{
	struct stream *stream = &part->streams[index];
	size_t count = count_pages(part, index);

	stream->size =
		stream->chunked ? 0 : (uint64_t)(count - stream->left_out) * part->layout.size;
	stream->chunks.written = 0;
	for (size_t at = stream->left_out; at < count && stream->chunked;
	     at += encoding->run_pages) {
		const struct buffer *chunk = encode_run(part, index, at, encoding);

		if (!chunk)
			return -1;
		stream->size = chunks_size_with(stream, chunk);
		stream->chunks.written++;
	}

	return 0;
}

/* To keep only @fitting pages, each CPU drops the same share of its pages, oldest first. */
static int measure_streams(struct part *part, uint64_t fitting, struct error *error)
{
	CLEANUP(clear_encoding) struct encoding encoding = { 0 };
	uint64_t wanted = count_all_pages(part);
	int result = begin_encoding(part, &encoding);

	for (uint32_t index = 0; index < part->header.stream_count && result == 0; index++) {
		size_t count = count_pages(part, index);

		part->streams[index].left_out =
			count - (wanted ? (size_t)(count * fitting / wanted) : 0);
		result = measure_stream(part, index, &encoding);
	}

	return result < 0 ? error_no_memory(error) : 0;
}

int part_measure_dump(struct part *part, struct error *error)
{
	if (part_make_streams(part, error) < 0)
		return -1;
	return measure_streams(part, count_all_pages(part), error);
}

static uint64_t header_size(const struct part *part)
{
	return part_metadata_size(part) + part_names_size(part) + part->header.coverage.text.size +
	       part->header.other_options.size + part->header.stream_count * CPUSTAT_SIZE +
	       part->layout.size;
}

uint64_t part_dump_size(const struct part *part)
{
	return header_size(part) + part_data_size(part);
}

/* Events before page @first count as lost. */
static void count_events(const struct part *part, const struct dump_pages *from,
			 const struct tally *tally, size_t first, struct cpustat *stat)
{
	pages_count_losses(from, &part->layout, tally, stat);
	stat->wrapped |= first > 0;
	for (size_t i = 0; i < from->count; i++)
		*(i < first ? &stat->lost : &stat->events) +=
			dump_page_events(from, &part->layout, i);
}

/* Pages compress unevenly, so it can take several rounds to fit @room. */
static int plan_streams(struct part *part, const struct checkpoint *counts, uint64_t room,
			struct error *error)
{
	uint64_t fitting = count_all_pages(part);

	while (part_data_size(part) > room) {
		fitting = fitting * (room / part->layout.size) /
			  (part_data_size(part) / part->layout.size);
		if (part->header.storage.compression)
			fitting -= fitting / 32;
		if (measure_streams(part, fitting, error) < 0)
			return -1;
	}

	for (uint32_t index = 0; index < part->header.stream_count; index++) {
		struct stream *stream = &part->streams[index];

		stream->fd = part->fd;
		stream->stat.bytes = stream->size;
		stream->stat.lost_exact = progress_is_exact(part->progress);
		count_events(part, &part->memory[index], &counts->tallies[index], stream->left_out,
			     &stream->stat);
	}
	return 0;
}

static int append_pages(struct stream *stream, const struct buffer *pages)
{
	stream->size += pages->size;
	return io_write_at(stream->fd, pages->data, pages->size,
			   stream->offset + stream->size - pages->size);
}

static int write_stream(const struct part *part, uint32_t index, struct encoding *encoding)
{
	const struct stream *planned = &part->streams[index];
	struct stream stream = { part->fd, .offset = part->header.streams[index].offset };

	if (planned->chunks.written &&
	    chunks_write_count(part, &stream, planned->chunks.written) < 0)
		return -1;

	for (size_t at = planned->left_out; at < count_pages(part, index);
	     at += encoding->run_pages) {
		struct buffer *run = encode_run(part, index, at, encoding);

		if (!run || (planned->chunked ? chunks_append(part, &stream, run) :
						append_pages(&stream, run)) < 0)
			return -1;
	}

	errno = EIO;
	return stream.size == planned->size ? 0 : -1;
}

/* The window's end could not be read from the rings, or has not been received. */
static void add_missing_ends(struct part *part)
{
	for (uint32_t index = 0; index < part->header.stream_count; index++) {
		struct hole hole = { BEFORE_THE_FILE, UNTIL_THE_END, index,
				     part->is_cut_short ? part->cut_by : HOLE_UNWRITTEN,
				     UNCOUNTED };
		size_t count = count_pages(part, index);

		if (count)
			hole.from = page_last_time(&part->layout,
						   dump_page(&part->memory[index], count - 1));
		hole_encode(hole, &part->header.coverage.text);
	}
}

static int write_all(struct part *part)
{
	CLEANUP(clear_encoding) struct encoding encoding = { 0 };
	int result = begin_encoding(part, &encoding) < 0 ? -1 : finish_write_header(part);

	for (uint32_t index = 0; index < part->header.stream_count && result == 0; index++)
		result = write_stream(part, index, &encoding);

	if (result < 0 || part->is_temporary)
		return result;
	if (fdatasync(part->fd) < 0)
		return -1;
	if (!part->keeps_cache)
		posix_fadvise(part->fd, 0, 0, POSIX_FADV_DONTNEED);
	return 0;
}

static int write_as_owner(void *context, struct error *error)
{
	struct part *part = context;
	struct allowance allowance;
	struct error shortage = { 0 };
	uint64_t room;

	part->fd = location_create_file(&part->location, SUFFIX_PART, error);
	if (part->fd < 0)
		return -1;

	part_warn_if_public(part);
	allowance = space_for_dump(part);
	if (allowance.bytes < part_dump_size(part) + SLACK) {
		space_explain(part, &allowance, &shortage);
		if (!part->may_trim)
			return space_explain(part, &allowance, error);
		progress_end(part->progress, allowance.reason, &shortage);
	}
	if (allowance.bytes < header_size(part) + SLACK) {
		*error = shortage;
		return -1;
	}

	if (part->counts->pages_dropped) {
		progress_lose_count(part->progress);
		progress_warn(part->progress, WINDOW_END_IS_MISSING);
	}
	if (part->counts->pages_dropped || part->is_cut_short)
		add_missing_ends(part);

	room = allowance.bytes - header_size(part) - SLACK;
	if (part->max_size)
		room = MIN(room, subtract_or_zero(part->max_size, header_size(part)));
	if (plan_streams(part, part->counts, room, error) < 0)
		return -1;
	return write_all(part) < 0 ? part_error(part, "write", error) : 0;
}

int part_write_dump(struct part *part, const struct checkpoint *counts, bool may_trim,
		    struct error *error)
{
	part->counts = counts;
	part->may_trim = may_trim;
	return credentials_run(part->owner, write_as_owner, part, error);
}
