/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * All that a session has in the kernel: its buffers, the instance that learns task names, and its
 * changes to what is not its own. Each is stored in the session file before it is made.
 */
#ifndef FLYREC_CAPTURE_CAPTURE_H
#define FLYREC_CAPTURE_CAPTURE_H

#include "base/text.h"
#include "capture/coverage-log.h"
#include "capture/mapping-watch.h"
#include "format/names.h"
#include "kernel/holdings.h"
#include "kernel/tasks.h"
#include "kernel/top-level.h"
#include "status/progress.h"

struct capture {
	struct tracing tracing;
	struct holdings *holdings;
	struct names *names;
	struct progress *progress;
	struct coverage_log *coverage; /* the caller sets it, for a capture that will record */

	struct instance *held[HOLDINGS_MAX]; /* in the order of the holdings */
	/* The recorded instances, the main one first, and their names in a file. */
	struct instance *buffers[HOLDINGS_MAX];
	const char *buffer_names[HOLDINGS_MAX];
	size_t buffer_count;
	struct rings rings;
	struct tasks *tasks;		/* NULL where the kernel cannot tell names */
	struct mapping_watch *mappings; /* NULL without --user-stacks */
	struct instance *marker_copies; /* the buffer that gets the top level's markers, or NULL */
	struct top_level_state top_at_start; /* zero unless the session looks at it */
	bool flight;
	bool tracing_on;
	uint64_t seen_on_at; /* by capture_now(): when a check last found tracing on */
	bool of_last_boot;   /* this boot's tasks say nothing of its events */
	bool holds_undo;     /* the undo steps are from this boot, and this session runs them */
};

void capture_init(struct capture *capture, struct holdings *holdings, struct names *names,
		  bool flight, struct progress *progress);

/*
 * Makes the instance @name, or borrows it; "" is the top level. If @role is a buffer's, the
 * instance is also appended to the recorded buffers.
 */
struct instance *capture_hold(struct capture *capture, const char *name, bool borrowed,
			      enum instance_role role, struct error *error);

/* Releases the instance that capture_hold() returned last. */
int capture_drop_latest(struct capture *capture, struct error *error);

/* The top level, if the session holds it; else NULL. */
struct instance *capture_top(const struct capture *capture);

int capture_open_rings(struct capture *capture, struct error *error);

/* Begins to learn names from an instance that tasks_prepare() has set up. */
void capture_watch_tasks(struct capture *capture, const struct instance *instance);
void capture_scan_tasks(struct capture *capture);

/* Opens the watch of mappings, if the session has an instance for that. */
int capture_open_mappings(struct capture *capture, struct error *error);

/* Rescans /proc, for when forks and renames may have been missed. */
void capture_scan_tasks_again(struct capture *capture);

/* Looks up the cgroups that no event has told. */
void capture_place_tasks(struct capture *capture);

/* The trace's clock, rounded down and up. It is 0 for a capture without rings. */
uint64_t capture_now(const struct capture *capture);
uint64_t capture_now_at_most(const struct capture *capture);

/* A buffer that is shared with its owner is never turned off. */
int capture_set_tracing(struct capture *capture, bool on, struct error *error);

/* Locks a resumed session's instances, and changes nothing. Fails if any is missing. */
int capture_resume(struct capture *capture, const char *tracefs, struct error *error);

/* The helper instance with this @role, or NULL. */
struct instance *capture_find(const struct capture *capture, enum instance_role role);

/* Closes the instances, and leaves them and the probes in place. */
void capture_leave(struct capture *capture);

/* Takes over what is left of a dead daemon's session, and turns its tracing off. */
int capture_take_over(struct capture *capture, const char *tracefs, bool started,
		      struct error *error);

/* The name of a task that lives, or has ended lately. */
struct formatted capture_task_name(struct capture *capture, uint32_t pid);

/* Learns all names and mappings that can be known by now. */
void capture_complete_names(struct capture *capture);

/* Forgets tasks that were long dead at @time, by monotonic_ns(), except those in @kept. */
void capture_forget_dead_tasks(struct capture *capture, uint64_t time, const struct counts *kept);

void capture_warn_of_names(struct capture *capture, const char *cause);

/* Warns if markers or a program's stop have gone to the top level, where they are not recorded. */
void capture_warn_of_top_level(const struct capture *capture);

/* The memory of all rings, including those for task names and triggers. */
uint64_t capture_memory(const struct capture *capture);

/* Whether the session has touched nothing but instances of its own. */
bool capture_is_private(const struct capture *capture);

/* Removes all that was made, and restores all that was changed. Fails if some of it remains. */
int capture_remove(struct capture *capture, struct error *error);

/* These report that events left a ring without being recorded or counted. */
void capture_report_erasure(struct progress *progress);
void capture_report_other_reader(struct progress *progress);

#endif
