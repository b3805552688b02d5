/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The events of a version 6 file, in time order. The reader holds a page for each CPU. */
#ifndef FLYREC_FORMAT_READER_H
#define FLYREC_FORMAT_READER_H

#include "format/page.h"

struct reader_stream {
	uint32_t index; /* among the header's streams */
	uint64_t next_offset;
	uint64_t end;
	uint8_t *page;
	struct page_cursor cursor; /* at its next event */
	uint64_t time;		   /* of that event, by header_common_time() */
};

struct event_reader {
	int fd;
	struct header header;
	struct page_layout layout;
	struct reader_stream *streams; /* those that have events left */
	size_t stream_count;
	struct reader_stream *current; /* NULL before the first event and after the last */
};

/* @fd stays the caller's. The caller clears @reader, after a failure too. */
int reader_open(struct event_reader *reader, int fd, struct error *error);
void reader_clear(struct event_reader *reader);

/* Returns 1 if there is a current event, and 0 at the end. */
int reader_next(struct event_reader *reader, struct error *error);

#endif
