/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * libtraceevent's kbuffer believes the lengths in a page, and loops or reads astray on wrong
 * ones. The pages seen here survived a crash or came from someone else, so each length is checked.
 */
#include "format/page.h"

#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "format/bytes.h"

#define TIMESTAMP_SIZE 8
#define COMMIT_LENGTH_MASK ((1U << 27) - 1)
#define WORD_SIZE 4

enum record_type {
	RECORD_LONG_EVENT = 0,
	RECORD_LARGEST_SHORT_EVENT = 28,
	RECORD_PADDING = 29,
};

bool page_size_is_valid(uint32_t size)
{
	return size >= 4 * KIB && size <= 8 * MIB && (size & (size - 1)) == 0;
}

static uint32_t field_property(const char *header_page, const char *field, const char *property)
{
	const char *at = strstr(header_page, field);

	at = at ? strstr(at, property) : NULL;
	return at ? (uint32_t)MIN(strtoul(at + strlen(property), NULL, 10), GIB) : 0;
}

bool page_layout_parse(const char *header_page, bool big_endian, struct page_layout *layout)
{
	layout->big_endian = big_endian;
	layout->commit_size = field_property(header_page, " commit;", "size:");
	layout->data_offset = field_property(header_page, " data;", "offset:");
	layout->size = layout->data_offset + field_property(header_page, " data;", "size:");

	return (layout->commit_size == 4 || layout->commit_size == 8) &&
	       layout->data_offset >= TIMESTAMP_SIZE + layout->commit_size &&
	       layout->data_offset < layout->size && page_size_is_valid(layout->size);
}

/* The size of the record at @record, or 0 if it does not fit in the @left bytes that remain. */
static uint64_t measure_record(const uint8_t *record, uint64_t left, bool big_endian,
			       bool *is_event)
{
	uint64_t word, type, delta, size;

	if (left < WORD_SIZE)
		return 0;

	word = bytes_load(record, WORD_SIZE, big_endian);
	type = big_endian ? word >> 27 : word & 0x1f;
	delta = big_endian ? word & ((1U << 27) - 1) : word >> 5;
	*is_event = type <= RECORD_LARGEST_SHORT_EVENT;

	if (type == RECORD_PADDING && delta == 0)
		return left;
	if (left < 2 * WORD_SIZE)
		return 0;

	if (type == RECORD_LONG_EVENT || type == RECORD_PADDING)
		size = WORD_SIZE + bytes_load(record + WORD_SIZE, WORD_SIZE, big_endian);
	else if (*is_event)
		size = WORD_SIZE + type * WORD_SIZE;
	else
		size = 2 * WORD_SIZE;

	return size >= 2 * WORD_SIZE && size <= left ? size : 0;
}

bool page_summarize(const struct page_layout *layout, const uint8_t *page,
		    struct page_summary *summary)
{
	uint64_t left = bytes_load(page + TIMESTAMP_SIZE, layout->commit_size, layout->big_endian) &
			COMMIT_LENGTH_MASK;
	const uint8_t *record = page + layout->data_offset;

	summary->timestamp = bytes_load(page, TIMESTAMP_SIZE, layout->big_endian);
	summary->used = (uint32_t)left;
	summary->events = 0;
	if (left == 0 || left > layout->size - layout->data_offset)
		return false;

	while (left) {
		bool is_event = false;
		uint64_t size = measure_record(record, left, layout->big_endian, &is_event);

		if (!size)
			return false;

		summary->events += is_event;
		record += size;
		left -= size;
	}

	return true;
}
