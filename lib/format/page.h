/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Ring-buffer pages as they lie in a file. */
#ifndef FLYREC_FORMAT_PAGE_H
#define FLYREC_FORMAT_PAGE_H

#include "base/counts.h"
#include "format/header.h"

/* Every event begins with a 16-bit id, two bytes of flags and a 32-bit pid. */
#define EVENT_HEAD_SIZE 8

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

/* Returns false at the end of the page, or at a fault. */
bool page_next_event(struct page_cursor *cursor);

/* Of the current event, which must be at least EVENT_HEAD_SIZE bytes long. */
uint32_t page_event_id(const struct page_cursor *cursor);
uint32_t page_event_pid(const struct page_cursor *cursor);

/* Counts a page's events. Returns false for a page that is blank or malformed. */
bool page_summarize(const struct page_layout *layout, const uint8_t *page,
		    struct page_summary *summary);

/* The timestamp of the last event, or 0 if there is none. */
uint64_t page_last_time(const struct page_layout *layout, const uint8_t *page);

/* Counts the page's events by their pid. Returns -1 without memory. */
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
