/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The events and holes of all streams of a trace set, in the order of time. For one thread. */
#ifndef FLYREC_READ_CURSOR_H
#define FLYREC_READ_CURSOR_H

#include "format/meter.h"
#include "read/track.h"

struct cursor;

/* @set, and all that the others point to, must outlive the cursor. @meter may be NULL. */
struct cursor *cursor_new(const struct trace_set *set, struct read_options options,
			  const struct meter *meter, struct error *error);
void cursor_free(struct cursor *cursor);

const struct trace_set *cursor_set(const struct cursor *cursor);

/*
 * Returns 1, and an item that is valid until the next call of any of these three; or 0 at the end.
 * After a failure it can go on, without the damaged stream.
 */
int cursor_next(struct cursor *cursor, const struct item **item, struct error *error);
/* The next item of the current one's buffer, if that is an event of the same CPU; or NULL. */
const struct trace_event *cursor_peek(struct cursor *cursor);
/* Passes the event that cursor_peek() has given. */
void cursor_skip(struct cursor *cursor);

/* What it has given so far. */
uint64_t cursor_event_count(const struct cursor *cursor);
uint64_t cursor_latest_time(const struct cursor *cursor);
bool cursor_has_failed(const struct cursor *cursor);
uint64_t cursor_bytes(const struct cursor *cursor, uint32_t stream);
bool cursor_met_damage(const struct cursor *cursor);

#endif
