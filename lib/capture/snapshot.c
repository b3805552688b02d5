/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/snapshot.h"

#include <string.h>

#include "base/text.h"
#include "base/thread.h"
#include "format/page-builder.h"
#include "format/page-insert.h"

static size_t count_pages(const struct snapshot *snapshot, uint32_t stream)
{
	return snapshot->streams[stream].size / snapshot->page_size;
}

struct snapshot *snapshot_new(uint32_t stream_count, size_t page_size)
{
	struct snapshot *snapshot =
		calloc(1, sizeof(*snapshot) + stream_count * sizeof(*snapshot->streams));

	if (!snapshot)
		return NULL;

	snapshot->time = monotonic_ns();
	snapshot->page_size = page_size;
	snapshot->held = calloc(stream_count, sizeof(struct stored_page **));
	snapshot->counts =
		calloc(1, sizeof(struct checkpoint) + stream_count * sizeof(struct tally));
	if (!snapshot->held || !snapshot->counts) {
		snapshot_free(snapshot);
		return NULL;
	}

	snapshot->stream_count = stream_count;
	snapshot->counts->last = true;
	return snapshot;
}

int snapshot_hold(struct snapshot *snapshot, uint32_t stream, struct stored_page *const *pages,
		  size_t count)
{
	const uint8_t **bytes = calloc(count + 1, sizeof(*bytes));

	snapshot->streams[stream] = (struct pages){ stream, 0, -1, .memory = bytes };
	snapshot->held[stream] = calloc(count + 1, sizeof(struct stored_page *));
	if (!bytes || !snapshot->held[stream])
		return -1;

	for (size_t i = 0; i < count; i++) {
		stored_page_hold(pages[i]);
		snapshot->held[stream][i] = pages[i];
		bytes[i] = stored_page_bytes(pages[i]);
	}
	snapshot->streams[stream].size = count * snapshot->page_size;
	return 0;
}

void snapshot_free(struct snapshot *snapshot)
{
	if (!snapshot)
		return;

	for (uint32_t stream = 0; stream < snapshot->stream_count; stream++) {
		for (size_t i = 0; i < count_pages(snapshot, stream); i++)
			stored_page_release(snapshot->held[stream][i]);
		free((void *)snapshot->held[stream]);
		free((void *)snapshot->streams[stream].memory);
	}
	free((void *)snapshot->marked.memory);
	buffer_clear(&snapshot->marked_pages);
	free((void *)snapshot->held);
	free(snapshot->cut_pages);
	free(snapshot->counts);
	free(snapshot);
}

struct snapshot_extent snapshot_extent(const struct snapshot *snapshot, uint32_t stream)
{
	const struct tally *tally = &snapshot->counts->tallies[stream];
	struct snapshot_extent extent = { .lost = tally->lost, .wrapped = tally->wrapped };
	size_t count = count_pages(snapshot, stream);

	if (count) {
		extent.first = stored_page_label(snapshot->held[stream][0]).first;
		extent.last = stored_page_label(snapshot->held[stream][count - 1]).last;
	}
	return extent;
}

uint64_t snapshot_oldest_at(const struct snapshot *snapshot, struct page_layout layout)
{
	uint64_t oldest_us = UINT64_MAX;
	struct page_cursor cursor;

	for (uint32_t stream = 0; stream < snapshot->stream_count; stream++) {
		if (!count_pages(snapshot, stream))
			continue;
		page_open(&cursor, &layout, snapshot->streams[stream].memory[0]);
		oldest_us = MIN(oldest_us, cursor.timestamp / 1000);
	}
	if (oldest_us > snapshot->now_us)
		return 0;
	return subtract_or_zero(snapshot->time / 1000, snapshot->now_us - oldest_us) / 1000;
}

/* Builds @out from the events of @page from @time on. Returns whether any were before that. */
static bool cut_page(const struct page_layout *layout, const uint8_t *page, uint64_t time,
		     uint8_t *out)
{
	struct page_builder builder;
	struct page_cursor cursor;
	bool has_earlier = false, fits = true;

	page_builder_init(&builder, layout, out);
	for (page_open(&cursor, layout, page); page_next_event(&cursor);) {
		has_earlier |= cursor.timestamp < time;
		if (cursor.timestamp >= time)
			fits &= page_builder_add(
				&builder, &(struct trace_event){ .timestamp = cursor.timestamp,
								 .size = cursor.event_size,
								 .data = cursor.event });
	}
	return page_builder_finish(&builder) && has_earlier && fits;
}

static void cut_stream(struct snapshot *snapshot, uint32_t stream, const struct page_layout *layout)
{
	const uint8_t **bytes = (const uint8_t **)snapshot->streams[stream].memory;
	uint8_t *rest = snapshot->cut_pages + (size_t)stream * layout->size;
	struct tally *tally = &snapshot->counts->tallies[stream];
	struct stored_page **held = snapshot->held[stream];
	size_t count = count_pages(snapshot, stream), old = 0;
	struct page_cursor first = { 0 };

	while (old < count && page_last_time(layout, bytes[old]) < snapshot->cut_at)
		stored_page_release(held[old++]);
	for (size_t i = old; i < count; i++) {
		bytes[i - old] = bytes[i];
		held[i - old] = held[i];
	}
	snapshot->streams[stream].size -= old * layout->size;

	if (old < count && cut_page(layout, bytes[0], snapshot->cut_at, rest))
		bytes[0] = rest;
	else if (!old)
		return;

	/* The ring reaches back to the cut, unless the cut falls into a gap. */
	if (old < count)
		page_open(&first, layout, bytes[0]);
	tally->wrapped = first.follows_loss;
	tally->trimmed = !first.follows_loss;
}

bool snapshot_keep_last(struct snapshot *snapshot, struct page_layout layout, uint64_t milliseconds)
{
	if (!snapshot->now_us)
		return false;

	/* Without memory, the dump is only longer than was asked. */
	snapshot->cut_pages = calloc(snapshot->stream_count, layout.size);
	if (snapshot->cut_pages)
		snapshot->cut_at = subtract_or_zero(snapshot->now_us, milliseconds * 1000) * 1000;
	for (uint32_t stream = 0; stream < snapshot->stream_count && snapshot->cut_at; stream++)
		cut_stream(snapshot, stream, &layout);
	return true;
}

static size_t count_pages_begun(const struct snapshot *snapshot, uint32_t stream,
				const struct page_layout *layout, uint64_t time)
{
	size_t count = count_pages(snapshot, stream);
	struct page_cursor cursor;

	for (; count; count--) {
		page_open(&cursor, layout, snapshot->streams[stream].memory[count - 1]);
		if (page_next_event(&cursor) && cursor.timestamp <= time)
			break;
	}
	return count;
}

/* The new pages take the place of the last of those that have @begun, if there is one. */
static void use_marked_pages(struct snapshot *snapshot, uint32_t stream, size_t begun)
{
	const uint8_t *const *old = snapshot->streams[stream].memory;
	size_t count = count_pages(snapshot, stream), total = 0;
	size_t added = snapshot->marked_pages.size / snapshot->page_size;
	const uint8_t **pages = calloc(count + added, sizeof(*pages));

	if (!pages)
		return;

	for (size_t i = 0; i + 1 < begun; i++)
		pages[total++] = old[i];
	for (size_t i = 0; i < added; i++)
		pages[total++] = (uint8_t *)snapshot->marked_pages.data + i * snapshot->page_size;
	for (size_t i = begun; i < count; i++)
		pages[total++] = old[i];

	snapshot->marked =
		(struct pages){ stream, total * snapshot->page_size, -1, .memory = pages };
	snapshot->counts->tallies[stream].read++;
}

void snapshot_mark_trigger(struct snapshot *snapshot, const struct header *header,
			   struct page_layout layout, const struct firing *trigger)
{
	for (uint32_t stream = 0; stream < snapshot->stream_count; stream++) {
		size_t begun;

		if (!trigger->time || snapshot->marked_pages.size)
			return;

		begun = count_pages_begun(snapshot, stream, &layout, trigger->time);
		if ((begun || !snapshot->counts->tallies[stream].wrapped) &&
		    page_insert_marker(header, &layout,
				       begun ? snapshot->streams[stream].memory[begun - 1] : NULL,
				       trigger->time,
				       text_printf(TRIGGER_MARK "%s", trigger->text).text,
				       &snapshot->marked_pages))
			use_marked_pages(snapshot, stream, begun);
	}
}

struct pages snapshot_pages(const struct snapshot *snapshot, uint32_t stream)
{
	return snapshot->marked.size && snapshot->marked.stream == stream ?
		       snapshot->marked :
		       snapshot->streams[stream];
}
