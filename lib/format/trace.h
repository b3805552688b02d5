/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A trace file of either version, open for reading. page-reader.h takes its pages. */
#ifndef FLYREC_FORMAT_TRACE_H
#define FLYREC_FORMAT_TRACE_H

#include "format/chunk.h"
#include "format/page.h"

struct trace {
	int fd; /* stays its opener's */
	uint64_t size;
	struct header header;
	struct header_map map;
	struct page_layout layout;

	/* For trace.c alone. */
	bool is_live;
	uint8_t live_sign[8];
	struct codec *codec;
	struct buffer packed;
	uint64_t unpacked_memory;
};

/* With @brief, as header_read_brief(). The caller clears @trace, after a failure too. */
int trace_open(struct trace *trace, int fd, bool brief, struct error *error);
void trace_clear(struct trace *trace);

/* Fails if the file lacks pages that its table lists, or was left in the middle of finishing. */
int trace_check_whole(const struct trace *trace, struct error *error);

/*
 * Reads from @position within a stream. If flyrec completes a partial file meanwhile, which moves
 * its pages, this waits and reads them in their new place.
 */
int trace_read(struct trace *trace, uint32_t stream, uint64_t position, void *out, size_t size,
	       struct error *error);

/* Reads the head of the chunk at @position. These two give damage the code EBADMSG. */
int trace_read_chunk_head(struct trace *trace, uint32_t stream, uint64_t position,
			  struct chunk_head *head, struct error *error);

/* Replaces @out by the contents of that chunk. Give @out back with trace_release_chunk(). */
int trace_unpack_chunk(struct trace *trace, uint32_t stream, uint64_t position,
		       const struct chunk_head *head, struct buffer *out, struct error *error);
void trace_release_chunk(struct trace *trace, struct buffer *out);

/* Appends a latency trace's text. */
int trace_read_text(struct trace *trace, struct buffer *out, struct error *error);

#endif
