/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Ring-buffer pages as they lie in a file. */
#ifndef FLYREC_FORMAT_PAGE_H
#define FLYREC_FORMAT_PAGE_H

#include "base/counts.h"
#include "format/bytes.h"
#include "format/header.h"

/* Every event begins with a 16-bit id, two bytes of flags and a 32-bit pid. */
#define EVENT_HEAD_SIZE 8

/* A record begins with a word that has its type, and the time since the record before. */
#define PAGE_WORD_SIZE 4U
#define PAGE_DELTA_BITS 27
#define PAGE_LOW_27_BITS ((1U << PAGE_DELTA_BITS) - 1)

enum record_type {
	RECORD_LONG_EVENT = 0,
	RECORD_LARGEST_SHORT_EVENT = 28,
	RECORD_PADDING = 29,
	RECORD_TIME_EXTEND = 30,
	RECORD_TIME_STAMP = 31,
};

struct page_layout {
	bool big_endian;
	uint32_t commit_size; /* the kernel's long */
	uint32_t data_offset;
	uint32_t size;
};

/* Walks the events of one page. */
struct page_cursor {
	const struct page_layout *layout;
	const uint8_t *page;
	uint32_t position; /* of the next record, or of the fault */
	uint32_t end;
	const char *fault; /* why the walk ended early, or NULL */

	bool follows_loss;
	uint64_t lost; /* events lost before this page, if the kernel had room for the count */

	uint64_t timestamp; /* the page's, and then each event's */
	const uint8_t *event;
	uint32_t event_size;
	uint32_t record; /* the position of the event's record */
};

struct page_summary {
	uint64_t timestamp;
	uint32_t used; /* bytes of records */
	uint32_t events;
};

bool page_size_is_valid(uint32_t size);

/* Reads the layout from the text of header_page. */
bool page_layout_parse(const char *header_page, bool big_endian, struct page_layout *layout);

/* The layout of the pages of a file that was read. */
int page_layout_of_file(const struct header *header, struct page_layout *layout,
			struct error *error);

void page_open(struct page_cursor *cursor, const struct page_layout *layout, const uint8_t *page);

static inline enum record_type page_record_type(const struct page_layout *layout, uint64_t word)
{
	return (enum record_type)(layout->big_endian ? word >> PAGE_DELTA_BITS : word & 0x1f);
}

static inline uint64_t page_record_delta(const struct page_layout *layout, uint64_t word)
{
	return layout->big_endian ? word & PAGE_LOW_27_BITS : word >> 5;
}

/* For page_next_event(), which takes the commonest kind of record by itself. */
bool page_next_event_of_any_kind(struct page_cursor *cursor);

/* Returns false at the end of the page, or at a fault. */
static inline bool page_next_event(struct page_cursor *cursor)
{
	const struct page_layout *layout = cursor->layout;
	uint32_t at = cursor->position, left = cursor->end - at;
	uint64_t word = left < PAGE_WORD_SIZE ?
				0 :
				bytes_load(cursor->page + at, PAGE_WORD_SIZE, layout->big_endian);
	uint32_t words = word ? page_record_type(layout, word) : 0;

	if (!words || words > RECORD_LARGEST_SHORT_EVENT || (1 + words) * PAGE_WORD_SIZE > left)
		return page_next_event_of_any_kind(cursor);

	cursor->timestamp += page_record_delta(layout, word);
	cursor->record = at;
	cursor->event = cursor->page + at + PAGE_WORD_SIZE;
	cursor->event_size = words * PAGE_WORD_SIZE;
	cursor->position = at + (1 + words) * PAGE_WORD_SIZE;
	return true;
}

/* These two are of the current event, which must be at least EVENT_HEAD_SIZE bytes long. */
static inline uint32_t page_event_id(const struct page_cursor *cursor)
{
	return (uint32_t)bytes_load(cursor->event, 2, cursor->layout->big_endian);
}

static inline uint32_t page_event_pid(const struct page_cursor *cursor)
{
	return (uint32_t)bytes_load(cursor->event + 4, 4, cursor->layout->big_endian);
}

/* Counts a page's events. Returns false for a page that is blank or malformed. */
bool page_summarize(const struct page_layout *layout, const uint8_t *page,
		    struct page_summary *summary);

/* The timestamp of the last event, or 0 if there is none. */
uint64_t page_last_time(const struct page_layout *layout, const uint8_t *page);

/* Counts the page's events by their pid. Returns their number, or -1 without memory. */
int page_count_pids(const struct page_layout *layout, const uint8_t *page, struct counts *pids);

/* Clears the page's flag for events lost before it. */
void page_forget_loss(const struct page_layout *layout, uint8_t *page);

/*
 * Removes the padding records, at which some readers stop; each event keeps its time. The kernel
 * leaves one after a page that was read in parts, and for an event that it has discarded.
 */
void page_drop_padding(const struct page_layout *layout, uint8_t *page);

/*
 * Marks that @count more events, or an unknown number with 0, were lost before the page. Where the
 * count does not fit, the later events go to @spill, and it returns true.
 */
bool page_add_loss(const struct page_layout *layout, uint8_t *page, uint64_t count, uint8_t *spill);

/* Appends the events of @next to @page. Returns false if they do not fit or are not contiguous. */
bool page_append(const struct page_layout *layout, uint8_t *page, const uint8_t *next);

#endif
