/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A trace file of either version, open for reading. Reading does not change it, so threads can
 * share one. page-reader.h takes its pages.
 */
#ifndef FLYREC_FORMAT_TRACE_H
#define FLYREC_FORMAT_TRACE_H

#include "format/page.h"

/* A latency trace's text is read like one more stream. */
#define TRACE_TEXT UINT32_MAX

/* Bytes of a partial file's header that change when its pages move. */
struct live_sign {
	uint64_t offset; /* 0 in a finished file */
	uint8_t bytes[8];
};

struct trace {
	int fd; /* stays its opener's */
	uint64_t size;
	struct header header;
	struct header_map map;
	struct page_layout layout;
	struct live_sign sign;
};

/* With @brief, as header_read_brief(). The caller clears @trace, after a failure too. */
int trace_open(struct trace *trace, int fd, bool brief, struct error *error);
void trace_clear(struct trace *trace);

/* Reads all of the header again, and not while flyrec rewrites it. The caller clears @header. */
int trace_read_header(const struct trace *trace, struct header *header, struct error *error);

bool trace_stream_is_cut_off(const struct trace *trace, uint32_t stream);
/* Fails with EAGAIN for a file that was left in the middle of finishing. */
int trace_check_finished(const struct trace *trace, struct error *error);
/* Also fails if the file lacks pages that its table lists. */
int trace_check_whole(const struct trace *trace, struct error *error);

/* Where a stream's bytes lie, as far as the file has them. Each reader needs its own. */
struct stream_place {
	const struct trace *trace;
	uint32_t stream;
	struct header_extent extent;
	uint32_t page_size;
	struct live_sign sign;
};

/* A stream that overlaps another is empty, so no table makes more work than the file has bytes. */
struct stream_place trace_locate(const struct trace *trace, uint32_t stream);

/*
 * Reads from @position within the stream. If flyrec completes a partial file meanwhile, which moves
 * its pages, this waits and reads them in their new place.
 */
int trace_read(struct stream_place *place, uint64_t position, void *out, size_t size,
	       struct error *error);

#endif
