/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/span.h"

#include <errno.h>

#include "format/page-reader.h"

struct stream_end {
	bool has_events;
	bool follows_loss;
	uint64_t first;
	uint64_t last;
};

/* Reads on to the first page with events; or, with @to_end, to the end of the stream. */
static int scan(struct page_reader *reader, const struct trace *trace, uint32_t stream, bool to_end,
		struct stream_end *end, struct error *error)
{
	const uint8_t *page;
	int found = 0;

	while ((to_end || !end->has_events) &&
	       (found = page_reader_next(reader, &page, error)) > 0) {
		struct page_cursor cursor;

		page_open(&cursor, &trace->layout, page);
		end->follows_loss |= cursor.follows_loss && !end->has_events;
		while (page_next_event(&cursor)) {
			uint64_t time =
				header_common_time(&trace->header, stream, cursor.timestamp);

			end->first = end->has_events ? end->first : time;
			end->last = MAX(end->last, time);
			end->has_events = true;
		}
	}

	return found < 0 && error->code != EBADMSG ? -1 : 0;
}

static int find_ends(struct trace *trace, uint32_t stream, struct stream_end *end,
		     struct error *error)
{
	CLEANUP(page_reader_close) struct page_reader reader;

	page_reader_open(&reader, trace, stream);
	if (scan(&reader, trace, stream, false, end, error) < 0)
		return -1;
	if (!end->has_events)
		return 0;
	if (page_reader_seek(&reader, UINT64_MAX, error) < 0)
		return -1;
	return scan(&reader, trace, stream, true, end, error);
}

int span_of_trace(struct trace *trace, struct span *span, struct error *error)
{
	*span = (struct span){ .first = UINT64_MAX };
	for (uint32_t stream = 0; stream < trace->header.stream_count; stream++) {
		struct stream_end end = { 0 };

		if (find_ends(trace, stream, &end, error) < 0)
			return -1;
		if (end.follows_loss ||
		    cpustat_shows_wrap(trace->header.streams[stream].stats, UINT64_MAX))
			span->complete_from =
				MAX(span->complete_from, end.has_events ? end.first : UINT64_MAX);
		if (!end.has_events)
			continue;

		span->has_events = true;
		span->first = MIN(span->first, end.first);
		span->last = MAX(span->last, end.last);
	}

	span->first = MIN(span->first, span->last);
	span->complete_from = MIN(MAX(span->complete_from, span->first), span->last);
	return 0;
}
