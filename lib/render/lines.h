/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An output with a line for each event, written through a pipeline. */
#ifndef FLYREC_RENDER_LINES_H
#define FLYREC_RENDER_LINES_H

#include "render/printer.h"
#include "render/render.h"

/* What one thread needs to write lines. */
struct scribe {
	struct printer *printer;
	uint64_t second; /* since 1970, that @date shows */
	struct time_text date;
};

struct line_style {
	void *context;
	const char *name; /* of the output, for an error */
	const char *heading;
	bool wants_plugins;
	bool is_terminal;

	/* Gets every item in order. Returns true to leave an event, or its rest, to add_event(). */
	bool (*take_item)(void *context, struct scribe *scribe, const struct item *item,
			  struct buffer *out);
	/* For several threads at a time. */
	void (*add_event)(const void *context, struct scribe *scribe,
			  const struct trace_event *event, struct buffer *out);
};

int lines_write(const struct render_job *job, const struct line_style *style, struct error *error);

/* Replaces what could steer a terminal, but for newlines and tabs. */
void lines_make_printable(struct buffer *text);

#endif
