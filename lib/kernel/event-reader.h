/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads the events of an instance that the daemon decodes itself, and does not save. */
#ifndef FLYREC_KERNEL_EVENT_READER_H
#define FLYREC_KERNEL_EVENT_READER_H

#include "kernel/events.h"
#include "kernel/ring.h"

struct trace_event;

/* The event has its id, its data and its timestamp by the instance's clock. */
typedef void event_found_fn(void *context, const struct trace_event *record);

struct event_reader {
	struct rings rings;
	uint64_t ring_size;
	bool failed; /* a read has failed; the owner resets this */
	struct page_layout layout;
	uint8_t *page;
};

/* Begin with zeros. The caller closes @reader, after a failure too. */
int event_reader_open(struct event_reader *reader, const struct instance *instance,
		      struct error *error);
void event_reader_close(struct event_reader *reader);

/* Passes on the events of each CPU in turn, a ringful at most. Returns whether there were any. */
bool event_reader_read(struct event_reader *reader, event_found_fn *found, void *context);

/* The events that the rings have lost since they were made. */
uint64_t event_reader_lost(struct event_reader *reader);

/* The integer field @name, or 0 if @type has none. */
uint64_t event_number(const struct event_type *type, const struct trace_event *event,
		      const char *name);

/* The task that the event is about: its field "pid", or else the task that was running. */
uint32_t event_subject(const struct event_type *type, const struct trace_event *event);

#endif
