/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/snapshot.h"

#include <string.h>

#include "base/text.h"
#include "base/thread.h"
#include "format/page-builder.h"
#include "format/page-insert.h"

struct held_bundle {
	struct bundle *bundle;
	size_t start; /* the index of its first page in the ring */
};

struct snapshot_ring {
	const struct snapshot *snapshot;
	struct held_bundle *bundles;
	size_t bundle_count;
	size_t bundled_pages;
	struct stored_page **pages;
	size_t count;
	uint32_t *events; /* of each page, as dump_pages recalls them */

	/* What a dump writes differs from what is held by these, in this order. */
	size_t skipped;	      /* of the oldest pages */
	uint8_t *cut_page;    /* in place of the first of the rest; or NULL */
	struct buffer marked; /* pages in place of the last of those that have @begun, if any */
	size_t begun;
};

/* A dump unpacks one bundle at a time, since all of them can take twenty times the history. */
struct unpacked_bundle {
	struct bundler *bundler;
	const struct bundle *bundle;
	const uint8_t *pages; /* NULL if that has failed */
	uint8_t blank_page[];
};

struct snapshot *snapshot_new(uint32_t stream_count, const struct page_layout *layout)
{
	struct snapshot *snapshot = calloc(1, sizeof(*snapshot));

	if (!snapshot)
		return NULL;

	snapshot->time = monotonic_ns();
	snapshot->layout = *layout;
	snapshot->rings = calloc(stream_count, sizeof(*snapshot->rings));
	snapshot->counts =
		calloc(1, sizeof(struct checkpoint) + stream_count * sizeof(struct tally));
	if (!snapshot->rings || !snapshot->counts) {
		snapshot_free(snapshot);
		return NULL;
	}

	snapshot->stream_count = stream_count;
	snapshot->counts->last = true;
	return snapshot;
}

static bool prepare_unpacking(struct snapshot *snapshot)
{
	if (!snapshot->unpacked)
		snapshot->unpacked = calloc(1, sizeof(*snapshot->unpacked) + snapshot->layout.size);
	if (snapshot->unpacked && !snapshot->unpacked->bundler)
		snapshot->unpacked->bundler = bundler_new(&snapshot->layout);
	return snapshot->unpacked && snapshot->unpacked->bundler;
}

int snapshot_hold(struct snapshot *snapshot, uint32_t stream, struct bundle *const *bundles,
		  size_t bundle_count, struct stored_page *const *pages, size_t count)
{
	struct snapshot_ring *ring = &snapshot->rings[stream];

	ring->snapshot = snapshot;
	ring->bundles = calloc(bundle_count + 1, sizeof(*ring->bundles));
	ring->pages = calloc(count + 1, sizeof(struct stored_page *));
	if (!ring->bundles || !ring->pages || (bundle_count && !prepare_unpacking(snapshot)))
		return -1;

	for (size_t i = 0; i < bundle_count; i++) {
		bundle_hold(bundles[i]);
		ring->bundles[ring->bundle_count++] =
			(struct held_bundle){ bundles[i], ring->bundled_pages };
		ring->bundled_pages += bundle_extent(bundles[i]).pages;
	}
	for (size_t i = 0; i < count; i++) {
		stored_page_hold(pages[i]);
		ring->pages[ring->count++] = pages[i];
	}

	ring->events = calloc(ring->bundled_pages + count + 1, sizeof(*ring->events));
	return ring->events ? 0 : -1;
}

static void clear_ring(struct snapshot_ring *ring)
{
	for (size_t i = 0; i < ring->bundle_count; i++)
		bundle_release(ring->bundles[i].bundle);
	for (size_t i = 0; i < ring->count; i++)
		stored_page_release(ring->pages[i]);
	free(ring->bundles);
	free((void *)ring->pages);
	free(ring->events);
	free(ring->cut_page);
	buffer_clear(&ring->marked);
}

static void free_pids(struct snapshot *snapshot)
{
	if (snapshot->pids)
		counts_clear(snapshot->pids);
	free(snapshot->pids);
	snapshot->pids = NULL;
}

void snapshot_free(struct snapshot *snapshot)
{
	if (!snapshot)
		return;

	for (uint32_t stream = 0; stream < snapshot->stream_count; stream++)
		clear_ring(&snapshot->rings[stream]);
	if (snapshot->unpacked)
		bundler_free(snapshot->unpacked->bundler);
	free(snapshot->unpacked);
	free_pids(snapshot);
	free(snapshot->rings);
	free(snapshot->counts);
	free(snapshot);
}

struct snapshot_extent snapshot_extent(const struct snapshot *snapshot, uint32_t stream)
{
	const struct tally *tally = &snapshot->counts->tallies[stream];
	struct snapshot_extent extent = { .lost = tally->lost, .wrapped = tally->wrapped };
	const struct snapshot_ring *ring = &snapshot->rings[stream];

	if (ring->count) {
		extent.first = ring->bundle_count ? bundle_extent(ring->bundles[0].bundle).first :
						    stored_page_label(ring->pages[0]).first;
		extent.last = stored_page_label(ring->pages[ring->count - 1]).last;
	}
	return extent;
}

static const uint8_t *unpack(struct unpacked_bundle *unpacked, const struct bundle *bundle)
{
	if (unpacked->bundle != bundle || !unpacked->pages)
		unpacked->pages = bundle_unpack(unpacked->bundler, bundle);
	unpacked->bundle = bundle;
	return unpacked->pages;
}

static void survey_page(struct snapshot *snapshot, const uint8_t *page, uint32_t *events)
{
	int count = snapshot->pids ? page_count_pids(&snapshot->layout, page, snapshot->pids) : -1;
	struct page_cursor cursor;

	page_open(&cursor, &snapshot->layout, page);
	if (count < 0)
		free_pids(snapshot);
	else if (!cursor.follows_loss)
		*events = (uint32_t)count;
}

static bool survey_bundle(struct snapshot *snapshot, const struct held_bundle *held,
			  uint32_t *events)
{
	const uint8_t *pages = unpack(snapshot->unpacked, held->bundle);

	for (size_t i = 0; pages && i < bundle_extent(held->bundle).pages; i++)
		survey_page(snapshot, pages + i * snapshot->layout.size, &events[held->start + i]);
	return pages != NULL;
}

bool snapshot_survey(struct snapshot *snapshot)
{
	bool intact = true;

	free_pids(snapshot);
	snapshot->pids = calloc(1, sizeof(*snapshot->pids));
	for (uint32_t stream = 0; stream < snapshot->stream_count; stream++) {
		struct snapshot_ring *ring = &snapshot->rings[stream];
		size_t good = ring->bundle_count;

		for (size_t i = 0; i < ring->count; i++)
			survey_page(snapshot, stored_page_bytes(ring->pages[i]),
				    &ring->events[ring->bundled_pages + i]);
		while (good && survey_bundle(snapshot, &ring->bundles[good - 1], ring->events))
			good--;
		if (!good)
			continue;

		ring->skipped =
			good < ring->bundle_count ? ring->bundles[good].start : ring->bundled_pages;
		snapshot->counts->tallies[stream].wrapped = true;
		intact = false;
	}
	return intact;
}

static int compare_with_bundle(const void *key, const void *element)
{
	const struct held_bundle *held = element;
	size_t index = *(const size_t *)key;

	if (index < held->start)
		return -1;
	return index >= held->start + bundle_extent(held->bundle).pages;
}

/* These two leave the trigger's marker out. */
static size_t count_pages(const struct snapshot_ring *ring)
{
	return ring->bundled_pages + ring->count - ring->skipped;
}

static const uint8_t *get_page(const struct snapshot_ring *ring, size_t index)
{
	const struct snapshot *snapshot = ring->snapshot;
	const struct held_bundle *held;
	const uint8_t *pages;

	if (index == 0 && ring->cut_page)
		return ring->cut_page;

	index += ring->skipped;
	if (index >= ring->bundled_pages)
		return stored_page_bytes(ring->pages[index - ring->bundled_pages]);

	held = bsearch(&index, ring->bundles, ring->bundle_count, sizeof(*held),
		       compare_with_bundle);
	pages = unpack(snapshot->unpacked, held->bundle);
	return pages ? pages + (index - held->start) * snapshot->layout.size :
		       snapshot->unpacked->blank_page;
}

uint64_t snapshot_oldest_at(const struct snapshot *snapshot)
{
	uint64_t oldest_us = UINT64_MAX;
	struct page_cursor cursor;

	for (uint32_t stream = 0; stream < snapshot->stream_count; stream++) {
		if (!count_pages(&snapshot->rings[stream]))
			continue;
		page_open(&cursor, &snapshot->layout, get_page(&snapshot->rings[stream], 0));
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

/* Without memory, the dump is only longer than was asked. */
static bool cut_first_page(struct snapshot_ring *ring, uint64_t time)
{
	const struct page_layout *layout = &ring->snapshot->layout;
	uint8_t *rest = calloc(1, layout->size);

	if (rest && cut_page(layout, get_page(ring, 0), time, rest))
		ring->cut_page = rest;
	else
		free(rest);
	return ring->cut_page != NULL;
}

static void cut_stream(struct snapshot *snapshot, uint32_t stream, uint64_t time)
{
	struct tally *tally = &snapshot->counts->tallies[stream];
	struct snapshot_ring *ring = &snapshot->rings[stream];
	struct page_cursor first = { 0 };
	size_t count = count_pages(ring), old = 0;

	while (old < count && page_last_time(&snapshot->layout, get_page(ring, old)) < time)
		old++;
	ring->skipped += old;
	if (!(old < count && cut_first_page(ring, time)) && !old)
		return;

	/* The ring reaches back to the cut, unless the cut falls into a gap. */
	if (old < count)
		page_open(&first, &snapshot->layout, get_page(ring, 0));
	tally->wrapped = first.follows_loss;
	tally->trimmed = !first.follows_loss;
}

bool snapshot_keep_last(struct snapshot *snapshot, uint64_t milliseconds)
{
	if (!snapshot->now_us)
		return false;

	snapshot->cut_at = subtract_or_zero(snapshot->now_us, milliseconds * 1000) * 1000;
	for (uint32_t stream = 0; stream < snapshot->stream_count && snapshot->cut_at; stream++)
		cut_stream(snapshot, stream, snapshot->cut_at);
	return true;
}

static size_t count_pages_begun(const struct snapshot_ring *ring, uint64_t time)
{
	size_t count = count_pages(ring);
	struct page_cursor cursor;

	for (; count; count--) {
		page_open(&cursor, &ring->snapshot->layout, get_page(ring, count - 1));
		if (page_next_event(&cursor) && cursor.timestamp <= time)
			break;
	}
	return count;
}

void snapshot_mark_trigger(struct snapshot *snapshot, const struct header *header,
			   const struct firing *trigger)
{
	for (uint32_t stream = 0; stream < snapshot->stream_count && trigger->time; stream++) {
		struct snapshot_ring *ring = &snapshot->rings[stream];
		struct tally *tally = &snapshot->counts->tallies[stream];

		if (ring->marked.size)
			return;

		ring->begun = count_pages_begun(ring, trigger->time);
		if ((ring->begun || !tally->wrapped) &&
		    page_insert_marker(
			    header, &snapshot->layout,
			    ring->begun ? get_page(ring, ring->begun - 1) : NULL, trigger->time,
			    text_printf(TRIGGER_MARK "%s", trigger->text).text, &ring->marked)) {
			tally->read++;
			return;
		}
		buffer_clear(&ring->marked);
	}
}

static size_t count_marked(const struct snapshot_ring *ring)
{
	return ring->marked.size / ring->snapshot->layout.size;
}

static size_t count_replaced(const struct snapshot_ring *ring)
{
	return ring->marked.size && ring->begun;
}

/* Turns the index of a dump's page into one among the marked pages, or else one for get_page(). */
static bool is_marked(const struct snapshot_ring *ring, size_t *index)
{
	size_t start = ring->begun - count_replaced(ring);

	if (*index < start)
		return false;
	if (*index < start + count_marked(ring)) {
		*index -= start;
		return true;
	}
	*index = *index - count_marked(ring) + count_replaced(ring);
	return false;
}

static const uint8_t *fetch_page(const void *source, size_t index)
{
	const struct snapshot_ring *ring = source;

	if (is_marked(ring, &index))
		return (const uint8_t *)ring->marked.data + index * ring->snapshot->layout.size;
	return get_page(ring, index);
}

static uint32_t recall_events(const void *source, size_t index)
{
	const struct snapshot_ring *ring = source;

	if (is_marked(ring, &index) || (index == 0 && ring->cut_page))
		return 0;
	return ring->events[index + ring->skipped];
}

struct dump_pages snapshot_pages(const struct snapshot *snapshot, uint32_t stream)
{
	const struct snapshot_ring *ring = &snapshot->rings[stream];

	return (struct dump_pages){ count_pages(ring) + count_marked(ring) - count_replaced(ring),
				    fetch_page, ring, recall_events };
}
