/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "read/walk.h"

#include <inttypes.h>

#include "format/coverage.h"

void walk_open(struct walk *walk, const struct trace *trace, uint32_t stream,
	       struct unpacker *unpacker, bool skips_damage)
{
	*walk = (struct walk){ .event = { .stream = stream,
					  .cpu = stream % trace->header.cpu_count },
			       .trace = trace,
			       .skips_damage = skips_damage };
	page_reader_open(&walk->pages, trace, stream, unpacker);
}

void walk_close(struct walk *walk)
{
	page_reader_close(&walk->pages);
	*walk = (struct walk){ 0 };
}

int walk_seek(struct walk *walk, uint64_t time, struct error *error)
{
	walk->cursor = (struct page_cursor){ 0 };
	walk->has_ended = false;
	return page_reader_seek(&walk->pages, time, error);
}

static void note_damage(struct walk *walk)
{
	walk->loss = (struct page_loss){ .is_damage = true, .events = UNCOUNTED };
}

static void note_mark(struct page_loss *loss, uint64_t count)
{
	loss->is_marked = true;
	loss->events = count && loss->events != UNCOUNTED ?
			       MIN(loss->events + MIN(count, TIB), TIB) :
			       UNCOUNTED;
}

/* No later chunk can be found after a damaged one. */
static int next_page(struct walk *walk, struct error *error)
{
	const uint8_t *page;
	int found = walk->has_ended ? 0 : page_reader_next(&walk->pages, &page, error);

	if (found < 0 && walk->skips_damage && page_reader_damage(&walk->pages)) {
		note_damage(walk);
		found = 0;
	}
	walk->has_ended = found <= 0;
	if (walk->has_ended)
		return found;

	page_open(&walk->cursor, &walk->trace->layout, page);
	walk->page_count++;
	walk->begins_page = true;
	if (walk->cursor.follows_loss)
		note_mark(&walk->loss, walk->cursor.lost);
	return 1;
}

static uint64_t time_at(const struct walk *walk, const struct page_cursor *cursor)
{
	return header_common_time(&walk->trace->header, walk->event.stream, cursor->timestamp);
}

static void take_event(struct walk *walk)
{
	const struct page_cursor *cursor = &walk->cursor;
	struct trace_event *event = &walk->event;

	event->time = time_at(walk, cursor);
	event->timestamp = cursor->timestamp;
	event->id = page_event_id(cursor);
	event->pid = (int32_t)page_event_pid(cursor);
	event->data = cursor->event;
	event->size = cursor->event_size;
}

int walk_next(struct walk *walk, struct error *error)
{
	struct page_cursor *cursor = &walk->cursor;

	walk->loss = (struct page_loss){ 0 };
	walk->begins_page = false;
	while (!page_next_event(cursor) || cursor->event_size < EVENT_HEAD_SIZE) {
		bool is_damaged = cursor->fault || cursor->event;
		int found;

		if (is_damaged && !walk->skips_damage)
			return error_set(error, "the page at offset %" PRIu64 " is damaged",
					 page_reader_offset(&walk->pages, 0));
		if (is_damaged)
			note_damage(walk);
		if (!cursor->event && (found = next_page(walk, error)) <= 0)
			return found;
	}

	take_event(walk);
	return 1;
}

uint64_t walk_bytes(const struct walk *walk)
{
	return walk->trace ?
		       walk->page_count * trace_locate(walk->trace, walk->event.stream).page_size :
		       0;
}

const uint8_t *walk_take_page(struct walk *walk, uint64_t limit, uint64_t *ties)
{
	struct page_cursor cursor = walk->cursor, last = cursor;
	uint64_t count = *ties;

	if (!walk->begins_page || cursor.follows_loss || cursor.end < cursor.layout->size / 4 * 3)
		return NULL;

	for (; page_next_event(&cursor); last = cursor) {
		if (cursor.event_size < EVENT_HEAD_SIZE || cursor.timestamp < last.timestamp)
			return NULL;
		count = cursor.timestamp == last.timestamp ? count + 1 : 1;
	}
	if (cursor.fault || time_at(walk, &last) >= limit)
		return NULL;

	walk->cursor = last;
	walk->begins_page = false;
	take_event(walk);
	*ties = count;
	return last.page;
}
