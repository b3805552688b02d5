/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Rare events arrive as an almost empty page at each checkpoint. They are joined onto the ring's
 * last page, its tail: first the events, and once those are synced the page's length. The counts
 * on disk leave the tail out, so that they are right whichever length a crash leaves.
 */
#include <string.h>

#include "base/io.h"
#include "file/part-private.h"

void tail_open(const struct part *part, struct stream *stream, const uint8_t *page)
{
	struct page_summary summary;

	stream->tail.events = page_summarize(&part->layout, page, &summary) ? summary.events : 0;
}

static uint64_t tail_offset(const struct part *part, const struct stream *stream)
{
	return stream->offset + stream->synced - part->layout.size;
}

int tail_join(const struct part *part, struct stream *stream, const uint8_t *page, uint8_t *spare)
{
	const struct page_layout *layout = &part->layout;
	struct page_cursor before, after;
	struct page_summary summary;

	if (!stream->tail.events || stream->synced != stream->size ||
	    stream->stat.bytes != stream->size || !page_summarize(layout, page, &summary))
		return 0;
	if (io_read_at(stream->fd, spare, layout->size, tail_offset(part, stream)) < 0)
		return -1;

	page_open(&before, layout, spare);
	if (!summary.events || !page_append(layout, spare, page))
		return 0;

	page_open(&after, layout, spare);
	if (io_write_at(stream->fd, spare + before.end, after.end - before.end,
			tail_offset(part, stream) + before.end) < 0)
		return -1;

	memcpy(stream->tail.head, spare, sizeof(stream->tail.head));
	stream->tail.joined = summary.events;
	stream->tail.events += summary.events;
	stream->stat.events += summary.events;
	stream->scanned = MIN(stream->scanned, stream->size - layout->size);
	return 1;
}

int tail_commit(const struct part *part, struct stream *stream)
{
	if (stream->tail.joined &&
	    io_write_at(stream->fd, stream->tail.head, sizeof(stream->tail.head),
			tail_offset(part, stream)) < 0)
		return -1;

	stream->tail.joined = 0;
	return 0;
}

void tail_roll_back(struct stream *stream)
{
	stream->stat.events -= stream->tail.joined;
	stream->tail = (struct tail){ 0 };
}

struct cpustat tail_leave_out(const struct part *part, const struct stream *stream)
{
	struct cpustat stat = stream->stat;

	if (stream->tail.counted) {
		stat.bytes -= part->layout.size;
		stat.events = subtract_or_zero(stat.events, stream->tail.counted);
	}
	return stat;
}
