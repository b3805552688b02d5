/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "read/cursor.h"

#define ITEMS_PER_SHOW 16384

/* A stream that has items left. */
struct head {
	struct track *track;
	const struct item *item;
};

struct cursor {
	const struct trace_set *set;
	struct read_options options;
	const struct meter *meter;
	struct unpacker unpacker;
	struct track **tracks; /* by stream, and last that of all streams; NULL if not chosen */
	uint32_t track_count;

	struct head *heap; /* the earliest first; the current item's stream is not in it */
	size_t heap_size;
	struct head current; /* that stream */
	bool has_given_current;
	struct error failure; /* met by cursor_peek() */

	bool has_failed;
	uint64_t items;
	uint64_t events;
	uint64_t latest;
};

/* Among equal times, the holes of all streams come first. */
static bool comes_before(const struct head *head, const struct head *other)
{
	if (head->item->time != other->item->time)
		return head->item->time < other->item->time;
	return head->item->stream + 1 < other->item->stream + 1;
}

static void push(struct cursor *cursor, struct head head)
{
	size_t at = cursor->heap_size++;

	for (; at && comes_before(&head, &cursor->heap[(at - 1) / 2]); at = (at - 1) / 2)
		cursor->heap[at] = cursor->heap[(at - 1) / 2];
	cursor->heap[at] = head;
}

/* Returns the earliest, and puts @head among the rest. */
static struct head replace_earliest(struct cursor *cursor, struct head head)
{
	struct head *heap = cursor->heap, earliest = heap[0];
	size_t at = 0;

	for (size_t child = 1; child < cursor->heap_size; child = 2 * at + 1) {
		if (child + 1 < cursor->heap_size && comes_before(&heap[child + 1], &heap[child]))
			child++;
		if (!comes_before(&heap[child], &head))
			break;
		heap[at] = heap[child];
		at = child;
	}

	heap[at] = head;
	return earliest;
}

static int advance(struct head *head, struct error *error)
{
	int found = track_next(head->track, &head->item, error);

	if (found <= 0)
		head->item = NULL;
	return found;
}

static int open_tracks(struct cursor *cursor, struct error *error)
{
	const struct header *header = trace_set_header(cursor->set);

	cursor->heap_size = 0; /* it is already, but the analyzer loses track of that */
	cursor->tracks = calloc(header->stream_count + 1, sizeof(struct track *));
	cursor->heap = calloc(header->stream_count + 1, sizeof(*cursor->heap));
	if (!cursor->tracks || !cursor->heap)
		return error_no_memory(error);

	cursor->track_count = header->stream_count + 1;
	for (uint32_t i = 0; i < cursor->track_count; i++) {
		uint32_t stream = i < header->stream_count ? i : EVERY_STREAM;
		struct head head = { 0 };

		if (stream != EVERY_STREAM &&
		    !choice_has_cpu(&cursor->options.choice, stream % header->cpu_count))
			continue;

		head.track = cursor->tracks[i] =
			track_new(cursor->set, stream, &cursor->options, &cursor->unpacker, error);
		if (!head.track || advance(&head, error) < 0)
			return -1;
		if (head.item)
			push(cursor, head);
	}

	return 0;
}

struct cursor *cursor_new(const struct trace_set *set, struct read_options options,
			  const struct meter *meter, struct error *error)
{
	struct cursor *cursor = alloc_zeroed(sizeof(*cursor), error);

	if (!cursor)
		return NULL;

	cursor->set = set;
	cursor->options = options;
	cursor->meter = meter;
	if (open_tracks(cursor, error) == 0)
		return cursor;

	cursor_free(cursor);
	return NULL;
}

void cursor_free(struct cursor *cursor)
{
	if (!cursor)
		return;

	for (uint32_t i = 0; i < cursor->track_count; i++)
		track_free(cursor->tracks[i]);
	unpacker_clear(&cursor->unpacker);
	free(cursor->tracks);
	free(cursor->heap);
	free(cursor);
}

const struct trace_set *cursor_set(const struct cursor *cursor)
{
	return cursor->set;
}

/* A stream moves on only when it must, since that ends the life of its current event. */
static int pass_current(struct cursor *cursor, struct error *error)
{
	int found = cursor->has_given_current ? advance(&cursor->current, error) : 0;

	cursor->has_given_current = false;
	cursor->has_failed |= found < 0;
	return found;
}

static void give_current(struct cursor *cursor)
{
	const struct item *item = cursor->current.item;

	cursor->has_given_current = true;
	if (item->kind == ITEM_EVENT) {
		cursor->events++;
		cursor->latest = item->time;
	}

	if (++cursor->items % ITEMS_PER_SHOW == 0) {
		const struct set_times *times = trace_set_times(cursor->set);

		meter_show(cursor->meter, subtract_or_zero(item->time, times->first),
			   subtract_or_zero(times->last, times->first));
	}
}

int cursor_next(struct cursor *cursor, const struct item **item, struct error *error)
{
	struct head *head = &cursor->current;

	if (error_is_set(&cursor->failure)) {
		*error = cursor->failure;
		cursor->failure = (struct error){ 0 };
		return -1;
	}
	if (pass_current(cursor, error) < 0)
		return -1;

	if (!head->item && !cursor->heap_size)
		return 0;
	if (!head->item)
		*head = replace_earliest(cursor, cursor->heap[--cursor->heap_size]);
	else if (cursor->heap_size && comes_before(&cursor->heap[0], head))
		*head = replace_earliest(cursor, *head);

	give_current(cursor);
	*item = head->item;
	return 1;
}

const struct trace_event *cursor_peek(struct cursor *cursor)
{
	const struct head *next = &cursor->current;
	uint32_t cpus = trace_set_header(cursor->set)->cpu_count;
	struct error error;

	if (pass_current(cursor, &error) < 0)
		cursor->failure = error;
	if (!next->item || next->item->kind != ITEM_EVENT)
		return NULL;

	for (size_t i = 0; i < cursor->heap_size; i++) {
		const struct item *other = cursor->heap[i].item;

		if (comes_before(&cursor->heap[i], next) &&
		    (other->stream == EVERY_STREAM ||
		     other->stream / cpus == next->item->stream / cpus))
			return NULL;
	}
	return &next->item->event;
}

void cursor_skip(struct cursor *cursor)
{
	give_current(cursor);
}

uint64_t cursor_event_count(const struct cursor *cursor)
{
	return cursor->events;
}

uint64_t cursor_latest_time(const struct cursor *cursor)
{
	return cursor->latest;
}

bool cursor_has_failed(const struct cursor *cursor)
{
	return cursor->has_failed;
}

uint64_t cursor_bytes(const struct cursor *cursor, uint32_t stream)
{
	return cursor->tracks[stream] ? track_bytes(cursor->tracks[stream]) : 0;
}

bool cursor_met_damage(const struct cursor *cursor)
{
	for (uint32_t i = 0; i < cursor->track_count; i++)
		if (cursor->tracks[i] && track_met_damage(cursor->tracks[i]))
			return true;
	return false;
}
