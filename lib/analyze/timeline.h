/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What each task was doing when, and each block request, as spans of time. Where the trace cannot
 * tell, there is no span. It keeps only the open spans, and hands each over as it ends.
 */
#ifndef FLYREC_ANALYZE_TIMELINE_H
#define FLYREC_ANALYZE_TIMELINE_H

#include "analyze/visibility.h"

#define SPAN_NAME_SIZE 32
#define SPAN_STACK_DEPTH 32

enum span_state {
	SPAN_RUNNING,
	SPAN_WOKEN, /* runnable since a wakeup */
	SPAN_PREEMPTED,
	SPAN_SLEEPING,
	SPAN_BLOCKED, /* in an uninterruptible sleep */
	SPAN_REQUEST, /* from its first issue to the driver */
	SPAN_STATES,
};

struct span {
	enum span_state state;
	uint64_t start;
	uint64_t end;
	bool is_open;	    /* the trace saw no further, so it lasted at least this long */
	bool until_running; /* of a sleep in a trace without wakeups */
	bool is_stopped;    /* of a sleep: by a signal or a debugger */
	int16_t priority;
	int32_t pid;
	char name[SPAN_NAME_SIZE]; /* as the events give it; or "" */
	uint32_t cpu;		   /* or NO_CPU */
	int32_t waker; /* that ended a sleep, or began SPAN_WOKEN; 0 for an interrupt, or none */

	struct request_key request;
	uint32_t sectors;
	char operation[12];

	uint32_t stack_depth; /* where it left the CPU, the innermost first */
	uint64_t stack[SPAN_STACK_DEPTH];
};

typedef void span_fn(void *context, const struct span *span);

struct timeline;

/* @take gets the spans that reach into the set's range. @visibility is for this timeline alone. */
struct timeline *timeline_new(const struct trace_set *set, struct visibility *visibility,
			      span_fn *take, void *context, struct error *error);
void timeline_free(struct timeline *timeline);

/* Takes every item of a cursor that has a lead-in and chooses nothing. Returns -1 without memory.
 */
int timeline_add(struct timeline *timeline, const struct item *item);
/* Its two steps, for a caller that needs the sight before any span ends, and reads the event. */
void timeline_pass_to(struct timeline *timeline, const struct item *item);
int timeline_add_known(struct timeline *timeline, const struct item *item,
		       const struct known_event *known);
/* Hands over the spans that are still open. */
void timeline_finish(struct timeline *timeline);

#endif
