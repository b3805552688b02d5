/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The files that hold a range of time, as one trace: with one header, one set of event types, tasks
 * and symbols, and one coverage. It does not change once it is open, so threads can share it. Each
 * reads it through a cursor of its own. Times are by header_common_time().
 */
#ifndef FLYREC_READ_TRACE_SET_H
#define FLYREC_READ_TRACE_SET_H

#include "read/mapping-table.h"
#include "read/notes.h"
#include "read/sources.h"
#include "read/task-table.h"

enum trace_set_flags {
	/* Takes some time before the range too, which shows what is open at its start. */
	TRACE_SET_LEAD_IN = 1 << 0,
	/* Reads what a damaged or truncated file still has, and gives holes for the rest. */
	TRACE_SET_SKIP_DAMAGE = 1 << 1,
};

struct set_times {
	uint64_t lead_in; /* its start; or @from */
	uint64_t from;	  /* the range */
	uint64_t to;
	uint64_t first; /* the part of the range that lies within the files */
	uint64_t last;
};

/* The kernel's limit. */
#define USER_STACK_DEPTH 8

struct user_stack {
	uint32_t process;
	uint32_t depth;			   /* 0 for a thread of the kernel */
	uint64_t frames[USER_STACK_DEPTH]; /* the innermost first, and then zeros */
};

struct trace_set;

/* @sources must outlive the set, and gets its warnings. Without events there, it takes one file. */
struct trace_set *trace_set_open(struct sources *sources, const struct range *range,
				 unsigned int flags, struct error *error);
void trace_set_close(struct trace_set *set);

/* All that these return belongs to the set. The header's names, history and coverage are not set.
 */
const struct header *trace_set_header(const struct trace_set *set);
const struct page_layout *trace_set_layout(const struct trace_set *set);
const struct set_times *trace_set_times(const struct trace_set *set);
const struct task_table *trace_set_tasks(const struct trace_set *set);
const struct mapping_table *trace_set_mappings(const struct trace_set *set);

static inline const char *trace_set_task_name(const struct trace_set *set,
					      const struct trace_event *event)
{
	return task_table_name(trace_set_tasks(set), event->pid, event->time);
}

/* The scope, and all holes but those that pages mark. A cursor gives both kinds. */
const struct coverage *trace_set_coverage(const struct trace_set *set);

/* Those that the range touches, and never none. */
const struct source_file *const *trace_set_files(const struct trace_set *set, size_t *count);

/* These return NULL if the files have no such format. @name is "system:name". */
const struct event_type *trace_set_type(const struct trace_set *set, uint32_t id);
const struct event_type *trace_set_find_type(const struct trace_set *set, const char *name);
/* In the order of the files' formats. */
const struct event_type *const *trace_set_types(const struct trace_set *set, size_t *count);

/* The function that @address is in, and the kernel's string at @address; or a NULL start. */
struct line trace_set_symbol(const struct trace_set *set, uint64_t address);
struct line trace_set_constant(const struct trace_set *set, uint64_t address);

/* Returns false if @event is no ftrace:user_stack. */
bool trace_set_user_stack(const struct trace_set *set, const struct trace_event *event,
			  struct user_stack *stack);

/*
 * What the files' counters say that @stream has lost. Returns false if they cannot say it for this
 * range, and then only the holes tell.
 */
bool trace_set_counted_losses(const struct trace_set *set, uint32_t stream, uint64_t *lost,
			      bool *is_exact);

/* Fails for a latency tracer's file, which has text and no events. */
int trace_set_need_events(const struct trace_set *set, struct error *error);

/* For track.c. */
struct set_parts {
	const struct source_file *const *files; /* with those of the lead-in */
	size_t count;
	const struct notes *notes;
	uint32_t marker_id;
	const struct event_field *marker_text;
	bool skips_damage;
};

const struct set_parts *trace_set_parts(const struct trace_set *set);

#endif
