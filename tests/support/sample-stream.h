/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Made-up streams, and a receiver for them. */
#ifndef FLYREC_SUPPORT_SAMPLE_STREAM_H
#define FLYREC_SUPPORT_SAMPLE_STREAM_H

#include "sample.h"
#include "stream/description.h"

struct sample_stream {
	struct header metadata;
	struct header file;
	struct page_layout layout;
	struct cpustat *counts;
	uint64_t time;
	struct frame_writer *writer;
	struct buffer bytes;
};

void sample_stream_init(struct sample_stream *stream, const struct sample_shape *shape,
			bool compressed);
void sample_stream_clear(struct sample_stream *stream);

/* What a sound message of this type holds now. For PAGES that is one page, which is counted. */
void sample_stream_contents(struct sample_stream *stream, enum message_type type, uint16_t argument,
			    struct buffer *out);

/* Appends a message with @contents, or with sound ones if that is NULL. */
void sample_stream_put(struct sample_stream *stream, enum message_type type, uint16_t argument,
		       const struct buffer *contents);

/* Appends all up to the first pages; and all after the last. */
void sample_stream_begin(struct sample_stream *stream);
void sample_stream_end(struct sample_stream *stream);

/*
 * Receives into @directory/t.dat, with keys and values from @options, which ends in NULL. Returns
 * the receiver's progress, which has a notice for each file.
 */
struct progress *sample_receive(const void *bytes, size_t size, const char *directory,
				const char *const *options);

/* Removes a directory with all that is in it. */
void sample_remove_directory(const char *directory);

#endif
