/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * libtraceevent's kbuffer trusts the lengths in a page, and loops or reads out of bounds on wrong
 * ones. These pages may have survived a crash or come from another writer, so each is checked.
 */
#include "format/page.h"

#include "format/page-private.h"

/* An absolute timestamp has no room for these bits, which carry over from the previous time. */
#define TIMESTAMP_TOP_BITS (UINT64_C(0xf8) << 56)

bool page_size_is_valid(uint32_t size)
{
	return size >= 4 * KIB && size <= 8 * MIB && (size & (size - 1)) == 0;
}

static uint32_t field_property(const char *header_page, const char *field, const char *property)
{
	const char *at = strstr(header_page, field);
	unsigned long value;

	at = at ? strstr(at, property) : NULL;
	value = at ? strtoul(at + strlen(property), NULL, 10) : 0;
	return (uint32_t)MIN(value, GIB);
}

bool page_layout_parse(const char *header_page, bool big_endian, struct page_layout *layout)
{
	layout->big_endian = big_endian;
	layout->commit_size = field_property(header_page, " commit;", "size:");
	layout->data_offset = field_property(header_page, " data;", "offset:");
	layout->size = layout->data_offset + field_property(header_page, " data;", "size:");

	return (layout->commit_size == 4 || layout->commit_size == 8) &&
	       layout->data_offset >= PAGE_TIMESTAMP_SIZE + layout->commit_size &&
	       layout->data_offset < layout->size && page_size_is_valid(layout->size);
}

int page_layout_of_file(const struct header *header, struct page_layout *layout,
			struct error *error)
{
	if (!page_layout_parse(buffer_text(&header->header_page), header->big_endian, layout) ||
	    layout->data_offset >= header->page_size)
		return error_set(error, "header_page does not describe a page");

	layout->size = header->page_size;
	return 0;
}

static uint64_t load(const struct page_cursor *cursor, uint32_t position, uint32_t width)
{
	return bytes_load(cursor->page + position, width, cursor->layout->big_endian);
}

void page_open(struct page_cursor *cursor, const struct page_layout *layout, const uint8_t *page)
{
	uint64_t commit;

	*cursor = (struct page_cursor){ .layout = layout, .page = page };
	commit = load(cursor, PAGE_TIMESTAMP_SIZE, layout->commit_size);
	cursor->timestamp = load(cursor, 0, PAGE_TIMESTAMP_SIZE);
	cursor->position = layout->data_offset;
	cursor->end = layout->data_offset + (uint32_t)(commit & PAGE_LOW_27_BITS);
	if (cursor->end > layout->size) {
		cursor->position = cursor->end = PAGE_TIMESTAMP_SIZE;
		cursor->fault = "the page says that it holds more than a page";
		return;
	}

	cursor->follows_loss = commit & COMMIT_FOLLOWS_LOSS;
	if (cursor->follows_loss && (commit & COMMIT_LOSS_IS_COUNTED) &&
	    layout->size - cursor->end >= layout->commit_size)
		cursor->lost = load(cursor, cursor->end, layout->commit_size);
}

/* Returns the size of the record, or 0 if it does not fit. */
static uint64_t take_record(struct page_cursor *cursor)
{
	uint32_t left = cursor->end - cursor->position;
	uint64_t word = left < PAGE_WORD_SIZE ? 0 : load(cursor, cursor->position, PAGE_WORD_SIZE);
	uint64_t type = page_record_type(cursor->layout, word);
	uint64_t delta = page_record_delta(cursor->layout, word);
	uint64_t second, size = 2 * PAGE_WORD_SIZE;

	if (type == RECORD_PADDING && delta == 0)
		return left;
	if (left < size)
		return 0;

	second = load(cursor, cursor->position + PAGE_WORD_SIZE, PAGE_WORD_SIZE);
	if (type == RECORD_TIME_STAMP)
		cursor->timestamp &= TIMESTAMP_TOP_BITS;
	cursor->timestamp += delta + (type >= RECORD_TIME_EXTEND ? second << PAGE_DELTA_BITS : 0);

	if (type == RECORD_LONG_EVENT || type == RECORD_PADDING)
		size = PAGE_WORD_SIZE + round_up(second, PAGE_WORD_SIZE);
	else if (type <= RECORD_LARGEST_SHORT_EVENT)
		size = PAGE_WORD_SIZE + type * PAGE_WORD_SIZE;
	if (size < 2 * PAGE_WORD_SIZE || size > left)
		return 0;

	if (type <= RECORD_LARGEST_SHORT_EVENT) {
		uint32_t head = type == RECORD_LONG_EVENT ? 2 * PAGE_WORD_SIZE : PAGE_WORD_SIZE;

		cursor->record = cursor->position;
		cursor->event = cursor->page + cursor->position + head;
		cursor->event_size = (uint32_t)size - head;
	}
	return size;
}

bool page_next_event_of_any_kind(struct page_cursor *cursor)
{
	for (cursor->event = NULL; !cursor->event && cursor->position < cursor->end;) {
		uint64_t size = take_record(cursor);

		if (!size) {
			cursor->fault = "a record's length does not fit the page's data";
			cursor->end = cursor->position;
		}
		cursor->position += (uint32_t)size;
	}

	return cursor->event != NULL;
}

bool page_summarize(const struct page_layout *layout, const uint8_t *page,
		    struct page_summary *summary)
{
	struct page_cursor cursor;

	page_open(&cursor, layout, page);
	*summary = (struct page_summary){ cursor.timestamp, cursor.end - cursor.position, 0 };
	while (page_next_event(&cursor))
		summary->events++;
	return summary->used && !cursor.fault;
}

uint64_t page_last_time(const struct page_layout *layout, const uint8_t *page)
{
	struct page_cursor cursor;
	uint64_t time = 0;

	for (page_open(&cursor, layout, page); page_next_event(&cursor);)
		time = cursor.timestamp;
	return time;
}

int page_count_pids(const struct page_layout *layout, const uint8_t *page, struct counts *pids)
{
	struct page_cursor cursor;
	int events = 0;

	for (page_open(&cursor, layout, page); page_next_event(&cursor); events++)
		if (cursor.event_size >= EVENT_HEAD_SIZE &&
		    page_event_pid(&cursor) < COUNTS_LIMIT &&
		    !counts_add(pids, page_event_pid(&cursor)))
			return -1;
	return events;
}

void page_set_end(const struct page_layout *layout, uint8_t *page, uint32_t end, bool follows_loss,
		  uint64_t count)
{
	uint64_t flags =
		(follows_loss ? COMMIT_FOLLOWS_LOSS : 0) | (count ? COMMIT_LOSS_IS_COUNTED : 0);

	bytes_store(page + PAGE_TIMESTAMP_SIZE, (end - layout->data_offset) | flags,
		    layout->commit_size, layout->big_endian);
	memset(page + end, 0, layout->size - end);
	if (count)
		bytes_store(page + end, count, layout->commit_size, layout->big_endian);
}

void page_forget_loss(const struct page_layout *layout, uint8_t *page)
{
	struct page_cursor cursor;

	page_open(&cursor, layout, page);
	if (cursor.follows_loss)
		page_set_end(layout, page, cursor.end, false, 0);
}

static void put_time_extend(const struct page_layout *layout, uint8_t *at, uint64_t delta)
{
	bytes_store(at, page_record_word(layout, RECORD_TIME_EXTEND, delta), PAGE_WORD_SIZE,
		    layout->big_endian);
	bytes_store(at + PAGE_WORD_SIZE, delta >> PAGE_DELTA_BITS, PAGE_WORD_SIZE,
		    layout->big_endian);
}

static enum record_type record_type_at(const struct page_cursor *cursor)
{
	uint8_t first = cursor->page[cursor->position];

	return (enum record_type)(cursor->layout->big_endian ? first >> 3 : first & 0x1f);
}

void page_drop_padding(const struct page_layout *layout, uint8_t *page)
{
	struct page_cursor cursor;
	uint32_t end, events_end;
	bool dropped = false;

	page_open(&cursor, layout, page);
	for (end = events_end = cursor.position; cursor.position < cursor.end;) {
		bool padding = record_type_at(&cursor) == RECORD_PADDING;
		uint64_t before = cursor.timestamp;
		uint32_t size = (uint32_t)take_record(&cursor);

		if (!size)
			return;
		if (padding && cursor.timestamp != before)
			put_time_extend(layout, page + end, cursor.timestamp - before);
		else if (!padding && dropped)
			memmove(page + end, page + cursor.position, size);
		end += !padding ? size : cursor.timestamp != before ? 2 * PAGE_WORD_SIZE : 0;
		events_end = padding ? events_end : end;
		dropped |= padding;
		cursor.position += size;
	}

	if (dropped)
		page_set_end(layout, page, events_end, cursor.follows_loss, cursor.lost);
}

/* trace-cmd shows a loss only if the page's very first record is an event. Returns the new end. */
static uint32_t begin_with_event(const struct page_layout *layout, uint8_t *page)
{
	struct page_cursor cursor;
	uint64_t size = 1;
	uint32_t start = layout->data_offset;

	for (page_open(&cursor, layout, page);
	     !cursor.event && size && cursor.position < cursor.end;
	     cursor.position += (uint32_t)size) {
		start = cursor.position;
		size = take_record(&cursor);
	}
	if (!cursor.event || start == layout->data_offset)
		return cursor.end;

	cursor.position = start;
	bytes_store(page + start, page_record_word(layout, record_type_at(&cursor), 0),
		    PAGE_WORD_SIZE, layout->big_endian);
	bytes_store(page, cursor.timestamp, PAGE_TIMESTAMP_SIZE, layout->big_endian);
	memmove(page + layout->data_offset, page + start, cursor.end - start);
	return cursor.end - (start - layout->data_offset);
}

bool page_add_loss(const struct page_layout *layout, uint8_t *page, uint64_t count, uint8_t *spill)
{
	struct page_cursor cursor;
	uint32_t rest;

	page_open(&cursor, layout, page);
	count = count && (cursor.lost || !cursor.follows_loss) ? count + cursor.lost : 0;
	page_set_end(layout, page, begin_with_event(layout, page), false, 0);
	page_open(&cursor, layout, page);
	if (cursor.end + layout->commit_size <= layout->size || !count) {
		page_set_end(layout, page, cursor.end, true, count);
		return false;
	}

	page_next_event(&cursor);
	rest = cursor.end - cursor.position;
	if (cursor.position + layout->commit_size > layout->size) {
		page_set_end(layout, page, cursor.end, true, 0);
		return false;
	}
	memset(spill, 0, layout->data_offset);
	bytes_store(spill, cursor.timestamp, PAGE_TIMESTAMP_SIZE, layout->big_endian);
	memcpy(spill + layout->data_offset, page + cursor.position, rest);
	page_set_end(layout, spill, layout->data_offset + rest, false, 0);
	page_set_end(layout, page, cursor.position, true, count);
	return true;
}

bool page_append(const struct page_layout *layout, uint8_t *page, const uint8_t *next)
{
	struct page_cursor own, more;
	uint32_t size, events_end = layout->data_offset;
	uint64_t time;

	page_open(&more, layout, next);
	page_open(&own, layout, page);
	size = more.end - more.position;
	if (own.follows_loss || more.follows_loss || more.fault ||
	    own.end + 2 * PAGE_WORD_SIZE + size > layout->size)
		return false;

	for (time = own.timestamp; page_next_event(&own); time = own.timestamp)
		events_end = own.position;
	if (own.fault || events_end != own.end || (more.timestamp - time) >> (PAGE_DELTA_BITS + 32))
		return false;

	put_time_extend(layout, page + own.end, more.timestamp - time);
	memcpy(page + own.end + 2 * PAGE_WORD_SIZE, next + more.position, size);
	page_set_end(layout, page, own.end + 2 * PAGE_WORD_SIZE + size, false, 0);
	return true;
}
