/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Named sets of events, for --preset, and how much of each the running kernel has. */
#ifndef FLYREC_OPTIONS_PRESET_H
#define FLYREC_OPTIONS_PRESET_H

#include "kernel/tracing.h"

#define PRESET_NONE "none"

struct preset_event {
	const char *name;	  /* system:name */
	const char *filter;	  /* NULL to record all */
	const char *stack_filter; /* which events get a kernel stack; NULL for none */
	const char *field;	  /* the one that those filters test */
};

struct preset_group {
	const char *reason;
	const struct preset_event *events; /* ends with a NULL name */
};

struct preset {
	const char *name;
	const char *summary;
	const struct preset_group *groups; /* ends with a NULL reason */
};

extern const struct preset presets[];
extern const size_t preset_count;

/* Returns NULL if @preset is NULL, or does not have the event @name. */
const struct preset_event *preset_find_event(const struct preset *preset, const char *name);

/*
 * Returns @event without what the kernel lacks, and adds words for that to @lacking. The name is
 * NULL if the event is not among the sorted @available ones.
 */
struct preset_event preset_event_fit(const struct preset_event *event,
				     const struct tracing *tracing, const struct strlist *available,
				     struct buffer *lacking);

#endif
