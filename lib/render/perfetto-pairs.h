/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Events that begin and end a slice. The viewer draws a slice that lacks its end up to the end of
 * the trace, and none that lacks its beginning. So this makes up the missing event.
 */
#ifndef FLYREC_RENDER_PERFETTO_PAIRS_H
#define FLYREC_RENDER_PERFETTO_PAIRS_H

#include "render/perfetto-bundles.h"
#include "render/perfetto-preview.h"

enum pair_kind { PAIR_NONE, PAIR_HANDLER, PAIR_SOFTIRQ, PAIR_WORK, PAIR_CALL, PAIR_FUNCTION };

/* What one type of event is to its pair. */
struct pair_role {
	enum pair_kind kind;
	bool begins;
	bool ends_task; /* whose last call never returns */
	bool lacks_end; /* so it must not be a typed event, and is none of this module's business */
	const struct event_field *number; /* that the end repeats; or NULL */
};

struct pairs;

/* Returns NULL without memory. */
struct pairs *pairs_new(struct packets *packets, struct bundles *bundles,
			const struct preview *preview);
void pairs_free(struct pairs *pairs);

struct pair_role pairs_find_role(const struct pairs *pairs, const struct event_type *type);

/* Before the event is written. */
void pairs_take_event(struct pairs *pairs, const struct pair_role *role,
		      const struct trace_event *event);
/* At a hole, which can have any slice's end. */
void pairs_cut_short(struct pairs *pairs, uint64_t time);

#endif
