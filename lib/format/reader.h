/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The events of all streams of a run of files, in the order of time. */
#ifndef FLYREC_FORMAT_READER_H
#define FLYREC_FORMAT_READER_H

#include "base/cpus.h"
#include "format/track.h"

struct event_reader;

/* @run must outlive the reader. With @cpus, it leaves the other CPUs' streams unread. */
struct event_reader *reader_new(const struct trace_run *run, const struct cpus *cpus,
				struct error *error);
void reader_free(struct event_reader *reader);

/*
 * Returns 1, and an event that is valid until the next call; or 0 at the end. After a failure it
 * can go on, without the damaged stream. At least 128 KiB can be read after the event's data, which
 * is as far as any 16-bit offset and length lead.
 */
int reader_next(struct event_reader *reader, const struct trace_event **event, struct error *error);

/*
 * The next event of the current one's buffer, if that is on the same CPU; or NULL. It has no room
 * after its data.
 */
const struct trace_event *reader_peek(const struct event_reader *reader);

/* Drops the event that reader_peek() gives. */
void reader_skip(struct event_reader *reader);

/* The end of the latest loss that has begun by the current event, or 0. It may lie ahead. */
uint64_t reader_lossy_until(const struct event_reader *reader);

#endif
