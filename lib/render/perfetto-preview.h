/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the export must know before its first event, from the scope and from the first events. */
#ifndef FLYREC_RENDER_PERFETTO_PREVIEW_H
#define FLYREC_RENDER_PERFETTO_PREVIEW_H

#include "analyze/periods.h"
#include "query/selection.h"

struct preview {
	const struct trace_set *set;
	const struct selection *selection;
	struct known_events known;
	bool has_type[EVENT_IDS];

	uint32_t switch_buffer; /* that has the switches to draw; or NO_BUFFER */
	bool has_switches;	/* among the first events */
	bool has_wakeups;	/* of any kind */
	bool has_wakings;
	bool has_every_task;
	uint64_t
		drawn_from; /* before this, some CPUs' events were overwritten or not yet enabled */
	uint64_t whole_from; /* the switches are in the scope between these two */
	uint64_t whole_until;
};

/* @preview must be zeroed. Returns -1 without memory. Damage is left for the export to find. */
int preview_make(struct preview *preview, const struct trace_set *set,
		 const struct selection *selection);

/* Whether each event of type @begin will be followed by one of the type @end_name. */
bool preview_finds_end(const struct preview *preview, const struct event_type *begin,
		       const char *end_name);

/* Whether @hole only says that its CPU's events begin later than others'. */
bool hole_precedes_window(const struct hole *hole);

#endif
