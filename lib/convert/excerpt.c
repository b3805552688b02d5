/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "convert/excerpt.h"

#include <stdlib.h>

#include "convert/merge.h"

#define EVENTS_PER_SHOW 16384

static bool has_losses(const struct header *header)
{
	for (uint32_t i = 0; i < header->stream_count; i++) {
		uint64_t lost;
		bool exact;

		if (cpustat_find_losses(header->streams[i].stats, &lost, &exact) &&
		    (lost || !exact))
			return true;
	}
	return false;
}

static int choose(struct excerpt *excerpt, struct source *source, struct error *error)
{
	size_t at = excerpt->run.count++;
	struct error cause;

	excerpt->chosen[at] = source;
	excerpt->traces[at] = &source->trace;
	excerpt->names[at] = source->name;
	excerpt->first = MIN(excerpt->first, MAX(source->span.first, excerpt->run.from));
	excerpt->last = MAX(excerpt->last, MIN(source->span.last, excerpt->run.to));
	excerpt->source_lost |= has_losses(&source->trace.header);

	if (trace_check_whole(&source->trace, &cause) == 0)
		return 0;

	error_with_code(error, cause.code, "%s: %s", source->name, cause.message);
	return sources_explain(excerpt->sources, error);
}

static int choose_all(struct excerpt *excerpt, const struct range *range, struct error *error)
{
	struct sources *sources = excerpt->sources;

	excerpt->chosen = calloc(sources->count, sizeof(struct source *));
	excerpt->traces = calloc(sources->count, sizeof(struct trace *));
	excerpt->names = calloc(sources->count, sizeof(const char *));
	if (!excerpt->chosen || !excerpt->traces || !excerpt->names)
		return error_no_memory(error);

	excerpt->run =
		(struct trace_run){ excerpt->traces, excerpt->names, 0, range->from, range->to };
	excerpt->first = UINT64_MAX;
	for (size_t i = 0; i < sources->count; i++) {
		struct source *source = sources->all[i];

		if (range_touches(range, source) && choose(excerpt, source, error) < 0)
			return -1;
		if (source->trace.header.latency && sources->count > 1)
			sources_warn(sources, "%s is a latency tracer's text, and is left out",
				     source->name);
		else if (!range_touches(range, source) &&
			 trace_check_whole(&source->trace, IGNORE_ERROR) < 0)
			sources_warn(sources, "%s is incomplete, and may have had more",
				     source->name);
	}

	return excerpt->run.count ? 0 : choose(excerpt, sources->all[0], error);
}

/* Returns 1 if the stream has an event that is selected. Sets *@any if it has any in the range. */
static int probe_stream(struct excerpt *excerpt, uint32_t stream, bool *any, struct error *error)
{
	CLEANUP(track_close) struct track track;
	const struct trace_event *next;
	int found;

	track_open(&track, &excerpt->run, stream);
	while ((found = track_next(&track, &next, error)) > 0) {
		struct trace_event event = *next;

		*any = true;
		if (sieve_keeps(excerpt->sieve, &event))
			break;
	}

	sieve_end_stream(excerpt->sieve, stream);
	return found;
}

static void name_next_event(const struct excerpt *excerpt, struct error *error)
{
	struct trace_run later = excerpt->run;
	struct event_reader *reader;
	const struct trace_event *event;

	later.to = UINT64_MAX;
	reader = reader_new(&later, NULL, IGNORE_ERROR);
	if (reader && reader_next(reader, &event, IGNORE_ERROR) > 0)
		error_append(error, "; the next is at %s",
			     source_time(excerpt->chosen[0], event->time).text);
	reader_free(reader);
}

/* Before any output is made. */
static int check_not_empty(struct excerpt *excerpt, struct error *error)
{
	const struct source *first = excerpt->chosen[0];
	bool any = false;

	for (uint32_t stream = 0; stream < excerpt->header.stream_count; stream++) {
		int found = probe_stream(excerpt, stream, &any, error);

		if (found)
			return found < 0 ? sources_explain(excerpt->sources, error) : 0;
	}

	error_set(error, "%s from %s to %s",
		  any ? "-e, -f, -P and --cpus select none of the events" : "there is no event",
		  source_time(first, excerpt->first).text,
		  source_time(excerpt->chosen[excerpt->run.count - 1], excerpt->last).text);
	if (!any)
		name_next_event(excerpt, error);
	return sources_explain(excerpt->sources, error);
}

int excerpt_open(struct excerpt *excerpt, struct sources *sources, const struct query *query,
		 bool plugins, struct error *error)
{
	bool selects = query_limits_time(query) || query_limits_events(query);
	struct range range;

	*excerpt = (struct excerpt){ .sources = sources, .query = query };
	if (range_find(sources, query, &range, error) < 0 ||
	    choose_all(excerpt, &range, error) < 0 ||
	    merge_headers(sources, excerpt->chosen, excerpt->run.count, &range, &excerpt->header,
			  error) < 0)
		return -1;
	if (selects && excerpt_need_events(excerpt, error) < 0)
		return -1;

	excerpt->layout = excerpt->traces[0]->layout;
	excerpt->decoder = decoder_new(&excerpt->header, &excerpt->layout, plugins, error);
	if (excerpt->decoder)
		excerpt->sieve = sieve_new(query, &excerpt->header, excerpt->decoder,
					   &sources->warnings, error);
	if (!excerpt->sieve)
		return -1;
	return selects ? check_not_empty(excerpt, error) : 0;
}

void excerpt_clear(struct excerpt *excerpt)
{
	reader_free(excerpt->reader);
	sieve_free(excerpt->sieve);
	decoder_free(excerpt->decoder);
	header_clear(&excerpt->header);
	free(excerpt->chosen);
	free(excerpt->traces);
	free(excerpt->names);
	*excerpt = (struct excerpt){ 0 };
}

int excerpt_next(struct excerpt *excerpt, const struct trace_event **event, struct error *error)
{
	const struct query *query = excerpt->query;
	const struct trace_event *next;
	int found;

	if (!excerpt->reader)
		excerpt->reader =
			reader_new(&excerpt->run, query->has_cpus ? &query->cpus : NULL, error);
	if (!excerpt->reader)
		return sources_explain(excerpt->sources, error);

	while ((found = reader_next(excerpt->reader, &next, error)) > 0) {
		if (++excerpt->taken % EVENTS_PER_SHOW == 0 && excerpt->meter.show)
			excerpt->meter.show(excerpt->meter.context,
					    subtract_or_zero(next->time, excerpt->first),
					    excerpt->last - excerpt->first);

		excerpt->event = *next;
		*event = &excerpt->event;
		if (sieve_keeps(excerpt->sieve, &excerpt->event)) {
			excerpt->given++;
			return 1;
		}
	}

	if (found == 0)
		return 0;
	if (excerpt->taken)
		error_add_line(error, "all is well up to %s",
			       source_time(excerpt->chosen[0], excerpt->event.time).text);
	return sources_explain(excerpt->sources, error);
}

const struct trace_event *excerpt_peek(struct excerpt *excerpt)
{
	const struct trace_event *next = reader_peek(excerpt->reader);
	struct trace_event copy;

	if (!next || next->loss.happened)
		return NULL;

	copy = *next;
	return sieve_keeps(excerpt->sieve, &copy) ? next : NULL;
}

void excerpt_skip(struct excerpt *excerpt)
{
	excerpt->given++;
	reader_skip(excerpt->reader);
}

uint64_t excerpt_lossy_until(const struct excerpt *excerpt)
{
	return reader_lossy_until(excerpt->reader);
}

int excerpt_need_events(const struct excerpt *excerpt, struct error *error)
{
	if (!excerpt->header.latency)
		return 0;
	return error_set(
		error,
		"%s is a latency tracer's text, and has no events; `flyrec report` prints it whole",
		excerpt->names[0]);
}
