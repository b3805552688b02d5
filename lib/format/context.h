/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The context of a cut: events from before its range that began something which was still open at
 * the range's start. Each is a line of the file's coverage, so other readers do not show them.
 */
#ifndef FLYREC_FORMAT_CONTEXT_H
#define FLYREC_FORMAT_CONTEXT_H

#include "format/event.h"
#include "format/words.h"

void context_encode(const struct trace_event *event, struct buffer *out);

/*
 * For a line of words_next_line(). Returns false for any other kind of line, and without memory.
 * The caller frees @event->data.
 */
bool context_parse(struct words *words, const struct header *header, struct trace_event *event);

#endif
