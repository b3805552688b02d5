/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A cut's header: its source's, narrowed to what the cut holds. */
#ifndef FLYREC_REWRITE_CUT_HEADER_H
#define FLYREC_REWRITE_CUT_HEADER_H

#include "analyze/visibility.h"
#include "format/symbols.h"
#include "query/selection.h"

/* What the cut's events refer to, and what it lacks. */
struct cut_contents {
	struct symbols *symbols;
	struct counts pids;
	bool has_type[EVENT_IDS];
	struct coverage coverage; /* its holes */
	struct buffer context;
	struct hidden_limits hidden_limits;
};

/* All but what depends on the contents. The caller clears @header in any case. */
int cut_header_begin(struct header *header, const struct trace_set *set,
		     const struct storage *storage, struct error *error);
int cut_header_complete(struct header *header, const struct trace_set *set,
			const struct selection *selection, struct cut_contents *contents,
			struct error *error);

#endif
