/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The pages of one stream of a trace, in order, whether they are compressed or not. */
#ifndef FLYREC_FORMAT_PAGE_READER_H
#define FLYREC_FORMAT_PAGE_READER_H

#include "format/trace.h"

/* What the page readers of one thread share. Initialise to zero. */
struct unpacker {
	struct codec *codec;
	enum compression compression;
	struct buffer packed;
	uint64_t memory; /* that the readers hold */
};

void unpacker_clear(struct unpacker *unpacker);

/* Only page-reader.c touches the fields. */
struct page_reader {
	struct stream_place place;
	struct unpacker *unpacker;
	uint64_t position; /* of the next run, within the stream */
	uint64_t run_position;
	uint64_t chunk_count;
	uint64_t next_chunk;
	struct buffer chunks; /* their positions, as uint64_t; only a seek needs them */
	struct buffer run;    /* the pages that were last read */
	size_t taken;
	struct buffer padded; /* a page that the file has in a smaller size */
	const char *damage;
};

/* Of a stream that passes the end of the file, it gives the whole pages that exist. */
void page_reader_open(struct page_reader *reader, const struct trace *trace, uint32_t stream,
		      struct unpacker *unpacker);

/* Accepts a zeroed struct. */
void page_reader_close(struct page_reader *reader);

/* Returns 1, and a page of the trace's layout that is valid until the next call; or 0 at the end.
 */
int page_reader_next(struct page_reader *reader, const uint8_t **page, struct error *error);

/* After a failure: what is wrong with the file's bytes, or NULL if they could not be read. */
const char *page_reader_damage(const struct page_reader *reader);

/* The file offset of @position in that page; or, if it was compressed, that of its chunk. */
uint64_t page_reader_offset(const struct page_reader *reader, uint32_t position);

/* The bytes of the file that it has passed. */
uint64_t page_reader_progress(const struct page_reader *reader);

/*
 * Bisects, so that the next pages hold every event from @time on, by header_common_time(), and few
 * that are earlier.
 */
int page_reader_seek(struct page_reader *reader, uint64_t time, struct error *error);

/* Appends a latency trace's text. */
int page_reader_read_text(const struct trace *trace, struct buffer *out, struct error *error);

#endif
