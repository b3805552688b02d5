/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * All that a session has in the kernel: its buffers, the instance that learns task names, and its
 * changes to what is not its own. Each is stored in the session file before it is made.
 */
#ifndef FLYREC_CAPTURE_SOURCE_H
#define FLYREC_CAPTURE_SOURCE_H

#include "base/text.h"
#include "capture/coverage-log.h"
#include "format/names.h"
#include "kernel/holdings.h"
#include "kernel/tasks.h"
#include "kernel/top-level.h"
#include "status/progress.h"

struct source {
	struct tracing tracing;
	struct holdings *holdings;
	struct names *names;
	struct progress *progress;
	struct coverage_log *coverage; /* the caller sets it, for a source that will record */

	struct instance *held[HOLDINGS_MAX]; /* in the order of the holdings */
	/* The recorded instances, the main one first, and their names in a file. */
	struct instance *buffers[HOLDINGS_MAX];
	const char *buffer_names[HOLDINGS_MAX];
	size_t buffer_count;
	struct rings rings;
	struct tasks *tasks;		/* NULL where the kernel cannot tell names */
	struct instance *marker_copies; /* the buffer that gets the top level's markers, or NULL */
	struct top_level_state top_at_start; /* zero unless the session looks at it */
	bool flight;
	bool tracing_on;
	uint64_t seen_on_at; /* by source_now(): when a check last found tracing on */
	bool of_last_boot;   /* this boot's tasks say nothing of its events */
	bool holds_undo;     /* the undo steps are from this boot, and this session runs them */
};

void source_init(struct source *source, struct holdings *holdings, struct names *names, bool flight,
		 struct progress *progress);

/*
 * Makes the instance @name, or borrows it; "" is the top level. Unless it is only for the names or
 * for global settings, it is the next of the buffers.
 */
struct instance *source_hold(struct source *source, const char *name, bool borrowed,
			     enum instance_role role, struct error *error);

/* Releases the instance that source_hold() returned last. */
int source_drop_latest(struct source *source, struct error *error);

/* The top level, if the session holds it; else NULL. */
struct instance *source_top(const struct source *source);

int source_open_rings(struct source *source, struct error *error);

/* Begins to learn names from an instance that tasks_prepare() has set up. */
void source_watch_tasks(struct source *source, const struct instance *instance);
void source_scan_tasks(struct source *source);

/* Rescans /proc, for when forks and renames may have been missed. */
void source_scan_tasks_again(struct source *source);

/* Looks up the cgroups that no event has told. */
void source_place_tasks(struct source *source);

/* The trace's clock, rounded down and up. It is 0 for a source without rings. */
uint64_t source_now(const struct source *source);
uint64_t source_now_at_most(const struct source *source);

/* A buffer that is shared with its owner is never turned off. */
int source_set_tracing(struct source *source, bool on, struct error *error);

/* Locks a resumed session's instances, and changes nothing. Fails if any is missing. */
int source_resume(struct source *source, const char *tracefs, struct error *error);

/* The helper instance with this @role, or NULL. */
struct instance *source_find(const struct source *source, enum instance_role role);

/* Closes the instances, and leaves them and the probes in place. */
void source_leave(struct source *source);

/* Takes over what is left of a dead daemon's session, and turns its tracing off. */
int source_take_over(struct source *source, const char *tracefs, bool started, struct error *error);

/* The name of a task that lives, or has ended lately. */
struct formatted source_task_name(struct source *source, uint32_t pid);

/* Learns all names that can be known by now. */
void source_complete_names(struct source *source);

/* Forgets tasks that had been dead for a while at @time, by monotonic_ns(), but for any @wanted. */
void source_forget_dead_tasks(struct source *source, uint64_t time, const struct counts *wanted);

void source_warn_of_names(struct source *source, const char *cause);

/* Warns if markers or a program's stop have gone to the top level, where they are not recorded. */
void source_warn_of_top_level(const struct source *source);

/* The memory of all its rings, including those for task names and triggers. */
uint64_t source_memory(const struct source *source);

/* Whether it has touched nothing but instances of its own. */
bool source_is_private(const struct source *source);

/* Removes all that was made, and restores all that was changed. Fails if some of it remains. */
int source_remove(struct source *source, struct error *error);

/* These report that events left a ring without being recorded or counted. */
void source_report_erasure(struct progress *progress);
void source_report_other_reader(struct progress *progress);

#endif
