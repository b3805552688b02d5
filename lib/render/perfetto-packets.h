/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The packets of a Perfetto trace, but for what is inside an event. */
#ifndef FLYREC_RENDER_PERFETTO_PACKETS_H
#define FLYREC_RENDER_PERFETTO_PACKETS_H

#include <stdio.h>

#include "base/table.h"
#include "symbols/symbolizer.h"

/* Set the first three, and zero the rest. A failure is remembered, and ends all writing. */
struct packets {
	const struct trace_set *set;
	struct symbolizer *symbolizer;
	FILE *out;
	struct error failure;
	struct buffer packed;
	struct table symbols; /* uint64_t numbers, by address */
	uint64_t symbol_count;
};

/* The machine, the time of day, the triggers and the files' remarks. */
void packets_begin(struct packets *packets);
void packets_clear(struct packets *packets);

/* @events are the fields of a bundle. They are used up. */
void packets_bundle(struct packets *packets, uint32_t cpu, struct buffer *events);
/* An instant on flyrec's own track. */
void packets_note(struct packets *packets, uint64_t time, const char *text);
/* Names the tasks in @pids. Those of an unknown process become their own, if @all. */
void packets_tasks(struct packets *packets, const struct counts *pids, bool all);
/* Returns the number by which events name the function at @address. */
uint64_t packets_symbol(struct packets *packets, uint64_t address);

#endif
