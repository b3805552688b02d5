/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads the events of an instance that the daemon decodes itself, and does not save. */
#ifndef FLYREC_KERNEL_EVENT_READER_H
#define FLYREC_KERNEL_EVENT_READER_H

#include "kernel/events.h"
#include "kernel/ring.h"

struct event_record {
	uint32_t id;
	uint64_t time_ns; /* by the instance's clock */
	const uint8_t *data;
	uint32_t size;
};

typedef void event_record_fn(void *context, const struct event_record *record);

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
bool event_reader_read(struct event_reader *reader, event_record_fn *found, void *context);

/* The events that the rings have lost since they were made. */
uint64_t event_reader_lost(struct event_reader *reader);

/* These give 0 and "" for a field that the record lacks. */
uint64_t event_record_number(const struct event_record *record, struct event_field field);
void event_record_text(const struct event_record *record, struct event_field field, char *out,
		       size_t size);

#endif
