/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writes a whole trace of either version, one stream after the other, in constant memory. */
#ifndef FLYREC_FORMAT_TRACE_WRITER_H
#define FLYREC_FORMAT_TRACE_WRITER_H

#include "format/header.h"

struct trace_writer;

/*
 * @header is complete but for its streams' places, which the writer fills in. @fd is a new regular
 * file. Both must outlive the writer.
 */
struct trace_writer *trace_writer_new(int fd, struct header *header, struct error *error);
void trace_writer_free(struct trace_writer *writer);

/* No earlier @stream can be added to afterwards. */
int trace_writer_add_page(struct trace_writer *writer, uint32_t stream, const uint8_t *page,
			  struct error *error);

/* @text is a latency trace's, and otherwise NULL. */
int trace_writer_finish(struct trace_writer *writer, const struct buffer *text,
			struct error *error);

#endif
