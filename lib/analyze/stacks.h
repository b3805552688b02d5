/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the kernel stack of a sleeping task says that it waits for. */
#ifndef FLYREC_ANALYZE_STACKS_H
#define FLYREC_ANALYZE_STACKS_H

#include "analyze/causes.h"
#include "base/table.h"
#include "read/trace-set.h"

struct stack {
	enum cause cause;     /* CAUSE_UNKNOWN if it depends on the waker */
	bool is_journal;      /* it waits for a journal's thread, which waits for the disk */
	const char *remark;   /* or NULL */
	char system_call[32]; /* these two are "" if there is none */
	char function[64];    /* the innermost one that is not the scheduler's or the tracer's */
	uint32_t depth;
	const uint64_t *frames; /* from that function outwards */
};

/* Each different stack once. Initialise to zero. */
struct stacks {
	struct table by_frames;
};

/* @frames has the innermost first. Returns NULL without memory. */
const struct stack *stacks_add(struct stacks *stacks, const struct trace_set *set,
			       const uint64_t *frames, uint32_t depth);
void stacks_clear(struct stacks *stacks);

#endif
