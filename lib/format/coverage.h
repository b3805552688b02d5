/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What a trace was looking at, its scope; and where it saw nothing all the same, its holes. Times
 * are by the trace's clock, and intervals include both ends. docs/file-format.md has the text.
 */
#ifndef FLYREC_FORMAT_COVERAGE_H
#define FLYREC_FORMAT_COVERAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

#define BEFORE_THE_FILE UINT64_C(0)
#define UNTIL_THE_END UINT64_MAX
#define EVERY_STREAM UINT32_MAX
#define UNCOUNTED UINT64_MAX
#define COVERAGE_CONTINUED "continued"

static inline bool is_open_end(uint64_t time)
{
	return time == BEFORE_THE_FILE || time == UNTIL_THE_END;
}

enum hole_cause {
	HOLE_UNKNOWN,
	HOLE_CRASH,	  /* the events died with the daemon or the machine */
	HOLE_UNWRITTEN,	  /* a full or failing disk, or a limit on size */
	HOLE_LINK,	  /* a stream broke off */
	HOLE_ERASED,	  /* another program interfered */
	HOLE_PAUSED,	  /* tracing was off on purpose */
	HOLE_STOPPED,	  /* a wanted session was not running */
	HOLE_OVERWRITTEN, /* the events are older than the window */
	HOLE_OVERRUN,	  /* the ring was full */
	HOLE_MISSING,	  /* a file of the series is not among the sources */
	HOLE_WRAPPED,	  /* overwritten, and marked as a loss by another writer's first page */
	HOLE_CAUSES,
};

struct hole {
	uint64_t from;
	uint64_t to;
	uint32_t stream;
	enum hole_cause cause;
	uint64_t events;
};

/* For losses that have no place, no cause and no count. */
static inline struct hole hole_anywhere(uint32_t stream)
{
	return (struct hole){ BEFORE_THE_FILE, UNTIL_THE_END, stream, HOLE_UNKNOWN, UNCOUNTED };
}

/* Events and a tracer add to the scope. The others limit it. */
enum scope_kind {
	SCOPE_EVENT,
	SCOPE_TRACER,
	SCOPE_CPUS,
	SCOPE_TASKS,
	SCOPE_CGROUP,
	SCOPE_NOT_TASKS,
	SCOPE_KINDS,
};

/* Values in a cut of a file without a scope: it may have a limit; it has, but which is not known.
 */
#define SCOPE_UNKNOWN "unknown"
#define SCOPE_SOME "some"

struct scope_item {
	uint64_t from;
	uint64_t to;
	uint32_t buffer; /* 0 for the main one */
	enum scope_kind kind;
	const char *value;
	const char *filter; /* "" for none */
};

/* Initialise to zero. As with a buffer, a failed allocation is remembered. */
struct coverage {
	struct scope_item *scope; /* empty if the scope is not known */
	size_t scope_count;
	struct hole *holes;
	size_t hole_count;
	uint64_t end; /* when the recording was stopped, or 0 */
	/* A cut has these: outside them, some CPUs' events were in files that it did not have. */
	uint64_t complete_from;
	uint64_t complete_until;
	bool continued; /* the file was rotated, so the recording goes on in another */
	bool failed;
};

void coverage_add_hole(struct coverage *coverage, struct hole hole);
/* Copies the item's texts. */
void coverage_add_scope(struct coverage *coverage, struct scope_item item);

/* Sorts by time. Of two statements about one hole or item, it keeps the one that knows more. */
void coverage_sort(struct coverage *coverage);

/* Drops what lies wholly outside the range. */
void coverage_keep_range(struct coverage *coverage, uint64_t from, uint64_t to);

/* Narrows the scope to the range. */
void coverage_clip_scope(struct coverage *coverage, uint64_t from, uint64_t to);

/* Whether the scope has sched_switch, in some buffer and at some time. */
bool coverage_has_switches(const struct coverage *coverage);

/* Adds what @text says, skipping lines that it does not know, and sorts. */
void coverage_parse(struct coverage *coverage, const char *text);
void coverage_encode(const struct coverage *coverage, struct buffer *out);
void coverage_clear(struct coverage *coverage);

void hole_encode(struct hole hole, struct buffer *out);
const char *hole_cause_name(enum hole_cause cause);
/* As in "the ring was full". */
const char *hole_cause_text(enum hole_cause cause);
/* False where no event was meant to be kept: in a pause, between sessions, before a window. */
bool hole_is_loss(const struct hole *hole);

/* Orders items by what they select, whatever their times. */
int scope_item_compare(const struct scope_item *one, const struct scope_item *other);
/* Whether it keeps out events that the rest of the scope would have. */
bool scope_item_limits(const struct scope_item *item, uint32_t cpu_count);
const char *scope_kind_name(enum scope_kind kind);

#endif
