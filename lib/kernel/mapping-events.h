/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The events that change what a process has mapped, from an instance of their own. */
#ifndef FLYREC_KERNEL_MAPPING_EVENTS_H
#define FLYREC_KERNEL_MAPPING_EVENTS_H

#include "kernel/event-reader.h"

enum mapping_event_kind {
	MAPPING_BIRTH,
	MAPPING_EXEC,
	MAPPING_EXIT,
	MAPPING_PLACEMENT, /* the kernel has chosen the addresses for an mmap() */
	MAPPING_EVENT_KINDS,
};

struct mapping_event {
	enum mapping_event_kind kind;
	uint64_t time;
	size_t order;
	uint32_t thread; /* that was running */
	uint32_t child;	 /* these two are of a birth */
	bool is_thread;
	uint64_t start; /* and these of a placement */
	uint64_t end;
};

/* Begin with zeros. The caller closes it, after a failure too. */
struct mapping_events {
	struct mapping_event *all; /* by time */
	size_t count;

	struct event_reader reader;
	struct event_type *types[MAPPING_EVENT_KINDS];
	uint64_t lost;
};

/* Sets a new instance up with the clock of @buffer, and turns it on. */
int mapping_events_prepare(struct instance *instance, const struct instance *buffer,
			   struct error *error);

int mapping_events_open(struct mapping_events *events, const struct instance *instance,
			struct error *error);
void mapping_events_close(struct mapping_events *events);

/* Replaces @events->all with those since the last call. Returns false if some are missing. */
bool mapping_events_read(struct mapping_events *events);

#endif
