/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The events that a query takes from some sources, with one header that describes them. */
#ifndef FLYREC_CONVERT_EXCERPT_H
#define FLYREC_CONVERT_EXCERPT_H

#include "convert/range.h"
#include "convert/sieve.h"
#include "format/reader.h"

/* Called now and then during long work. */
struct meter {
	void (*show)(void *context, uint64_t done, uint64_t total);
	void *context;
};

struct excerpt {
	struct sources *sources;
	const struct query *query;
	struct meter meter; /* the caller may set it after opening */
	struct header header;
	struct page_layout layout;
	struct trace_run run;
	struct source **chosen; /* those of @run */
	struct decoder *decoder;
	struct sieve *sieve;
	uint64_t first; /* the part of the range that the files cover */
	uint64_t last;
	uint64_t given;	  /* events, so far */
	bool source_lost; /* events that no page need mark may be missing */

	/* For excerpt.c alone. */
	struct trace **traces;
	const char **names;
	struct event_reader *reader;
	struct trace_event event;
	uint64_t taken;
};

/*
 * Fails if the query selects no event. @sources and @query must outlive @excerpt, which the caller
 * clears in any case. With @plugins, the decoder has libtraceevent's.
 */
int excerpt_open(struct excerpt *excerpt, struct sources *sources, const struct query *query,
		 bool plugins, struct error *error);
void excerpt_clear(struct excerpt *excerpt);

/* In the order of time. Returns 1, and an event that is valid until the next call; or 0. */
int excerpt_next(struct excerpt *excerpt, const struct trace_event **event, struct error *error);
/* As reader_peek() and reader_skip(), but only for an event that is selected. */
const struct trace_event *excerpt_peek(struct excerpt *excerpt);
void excerpt_skip(struct excerpt *excerpt);
/* As reader_lossy_until(). */
uint64_t excerpt_lossy_until(const struct excerpt *excerpt);

/* Fails for a latency tracer's file, which has text and no events. */
int excerpt_need_events(const struct excerpt *excerpt, struct error *error);

static inline uint32_t excerpt_cpu(const struct excerpt *excerpt, const struct trace_event *event)
{
	return event->stream % excerpt->header.cpu_count;
}

#endif
