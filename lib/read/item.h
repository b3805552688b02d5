/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a reader of a trace set is given, in the order of time. */
#ifndef FLYREC_READ_ITEM_H
#define FLYREC_READ_ITEM_H

#include "format/coverage.h"
#include "format/event.h"

enum item_kind {
	ITEM_EVENT,
	/* These two come only with a lead-in, and lie before the range. */
	ITEM_LEAD_IN,
	ITEM_CONTEXT, /* the events around it are not there; see format/context.h */
	/* A hole comes twice, with all that is known of it. Either end may lie outside the range.
	 */
	ITEM_HOLE_BEGINS,
	ITEM_HOLE_ENDS,
};

struct item {
	enum item_kind kind;
	uint32_t stream; /* a hole's can be EVERY_STREAM */
	uint64_t time;
	union {
		struct trace_event event;
		struct hole hole;
	};
};

static inline bool item_is_hole(const struct item *item)
{
	return item->kind == ITEM_HOLE_BEGINS || item->kind == ITEM_HOLE_ENDS;
}

#endif
