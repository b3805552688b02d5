/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The events of each CPU, until they are enough for a packet. The viewer sorts them by time, so an
 * event may come late. Among equal times it takes switches first, and then wakeups.
 */
#ifndef FLYREC_RENDER_PERFETTO_BUNDLES_H
#define FLYREC_RENDER_PERFETTO_BUNDLES_H

#include "render/perfetto-packets.h"

/* Perfetto's numbers of the events that the export also makes up. */
enum {
	TYPED_BLOCKED_REASON = 18,
	TYPED_WAKING = 20,
	TYPED_SOFTIRQ_EXIT = 25,
	TYPED_HANDLER_EXIT = 37,
	TYPED_WORK_END = 57,
	TYPED_GENERIC = 327,
	TYPED_CALL_EXIT = 330,
	TYPED_GRAPH_ENTRY = 437,
	TYPED_GRAPH_EXIT = 438,
};

struct bundles;

/* An event whose own fields the caller is appending to @out. */
struct open_event {
	struct buffer *out;
	uint32_t cpu;
	size_t outer;
	size_t body;
};

/* The task that a switch or a wakeup is about. */
struct named_task {
	int32_t pid;
	int16_t priority;
	struct line name;
};

/* Returns NULL without memory. */
struct bundles *bundles_new(struct packets *packets);
void bundles_free(struct bundles *bundles);

struct open_event bundles_begin_event(struct bundles *bundles, uint32_t cpu, uint64_t time,
				      int32_t pid, uint32_t type);
void bundles_end_event(struct bundles *bundles, struct open_event event);

/* The compact forms. The task that leaves, or that wakes, is the one that the last switch brought.
 */
void bundles_add_switch(struct bundles *bundles, uint32_t cpu, uint64_t time, uint64_t state,
			struct named_task next);
void bundles_add_waking(struct bundles *bundles, uint32_t cpu, uint64_t time, uint32_t flags,
			uint32_t target_cpu, struct named_task woken);

void bundles_note_loss(struct bundles *bundles, uint32_t cpu);
/* Before any event: the viewer is to list the events before @time, and draw none of them. */
void bundles_draw_from(struct bundles *bundles, uint64_t time);

void bundles_flush(struct bundles *bundles);

#endif
