/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The events of one stream of one file, with the losses that its pages mark. */
#ifndef FLYREC_READ_WALK_H
#define FLYREC_READ_WALK_H

#include "format/event.h"
#include "format/page-reader.h"

/* What lies between an event and the one before. */
struct page_loss {
	bool is_marked;
	bool is_damage;
	uint64_t events; /* or UNCOUNTED */
};

/* The first three fields may be read. Only walk.c touches the others. */
struct walk {
	struct trace_event event;
	struct page_loss loss;
	bool begins_page;

	const struct trace *trace;
	struct page_reader pages;
	struct page_cursor cursor;
	uint64_t page_count;
	bool skips_damage;
	bool has_ended;
};

/* Without @skips_damage, a damaged page or chunk is an error. */
void walk_open(struct walk *walk, const struct trace *trace, uint32_t stream,
	       struct unpacker *unpacker, bool skips_damage);
/* Accepts a zeroed struct. */
void walk_close(struct walk *walk);

/* The next events include all from @time on, and at least one earlier one if there is any. */
int walk_seek(struct walk *walk, uint64_t time, struct error *error);

/* Returns 1 for an event that is valid until the next call, or 0 at the end. Both set the loss. */
int walk_next(struct walk *walk, struct error *error);

uint64_t walk_bytes(const struct walk *walk);

/*
 * If the current event begins a sound, well-filled and unmarked page that ends before @limit, this
 * moves to the page's last event, and returns the page. Otherwise it returns NULL. *@ties counts
 * the events in a row that have the current one's time.
 */
const uint8_t *walk_take_page(struct walk *walk, uint64_t limit, uint64_t *ties);

#endif
