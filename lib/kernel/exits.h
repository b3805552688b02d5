/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Notices when a whole process of some name has ended, and how.
 *
 * The kernel's events tell only of threads, and before Linux 6.16 not whether one was the last. So
 * this keeps a list of the processes that have the names, and once the first thread of one has
 * exited, it watches in /proc for the others to follow. A kprobe on do_exit() gives the status.
 */
#ifndef FLYREC_KERNEL_EXITS_H
#define FLYREC_KERNEL_EXITS_H

#include "base/text.h"
#include "kernel/alarm.h"
#include "kernel/tasks.h"

#define EXIT_EVENT "sched:sched_process_exit"
#define EXIT_STATUS_UNKNOWN (-1)

struct process {
	char name[TASK_NAME_SIZE];
	uint64_t pid;
	uint64_t exited_ns; /* when its first thread did, by monotonic_ns(); or 0 */
	int64_t status;	    /* as from wait() */
	bool gone;
};

struct processes {
	struct process *all;
	size_t count;
};

typedef void exits_ended_fn(void *context, const struct process *process);

struct exits;

/* Cuts @text down to what the kernel keeps of a program's name. */
int exits_parse_name(const char *text, char name[TASK_NAME_SIZE], struct error *error);

/* Appends a kernel filter that is true if @field is one of @names. */
void exits_add_filter(const char *field, const struct strlist *names, struct buffer *filter);

/* Completes a sentence that begins with the process's name. */
struct formatted exits_describe(const struct process *process);

/* Defines the probe in @group, unless it is there. Without it, every status is unknown. */
int exits_define_probe(struct instance *instance, const char *group, struct error *error);

/* Makes an instance from alarm_prepare() record what concerns @names. */
int exits_enable(struct instance *instance, const char *group, const struct strlist *names,
		 struct error *error);

/* @alarm is that instance's. It and @names must outlive the result. */
struct exits *exits_open(const struct instance *instance, struct alarm *alarm, const char *group,
			 const struct strlist *names, struct error *error);
void exits_close(struct exits *exits);

/* Adds the processes that exist now. Call it once the instance records. */
void exits_scan(struct exits *exits);

/* For a resumed session, so that a process which ends between two daemons is known. */
void exits_get_processes(const struct exits *exits, struct processes *copy);
void exits_add_processes(struct exits *exits, const struct processes *processes);

/* Calls @ended for each. With @last, no record is kept for later. False if some were lost. */
bool exits_collect(struct exits *exits, bool last, exits_ended_fn *ended, void *context);

/* Whether to collect again soon, even without a new record. */
bool exits_are_pending(const struct exits *exits);

#endif
