/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Every process's address space, and when /proc is to be read for each. For one thread. */
#ifndef FLYREC_CAPTURE_MAPPING_LOG_H
#define FLYREC_CAPTURE_MAPPING_LOG_H

#include "base/list.h"
#include "base/table.h"
#include "kernel/mapping-events.h"
#include "kernel/process-code.h"

/* Initialise to zero. The owner takes @news, and touches nothing else. */
struct mapping_log {
	struct buffer news; /* lines of format/mapping-history.h */
	struct table processes;
	struct table threads;
	struct list changing; /* the processes that are to be read again */
	uint64_t since;	      /* of a process that is new to the log */
	size_t size;
};

/* One reading of a process. */
struct code_look {
	uint32_t pid;
	uint64_t time;	   /* at its start, by the trace's clock */
	uint64_t old_size; /* no lines are needed if the code still has it */

	enum code_state state;
	uint64_t size;
	struct buffer lines; /* or empty */
};

void mapping_log_clear(struct mapping_log *log);

/* Takes back what @history says is mapped. Returns the latest time that it has. */
uint64_t mapping_log_restore(struct mapping_log *log, const char *history);

/* Finds the processes in /proc, at the start and after events from @from to @to were lost. */
void mapping_log_scan(struct mapping_log *log, uint64_t from, uint64_t to);

void mapping_log_add_event(struct mapping_log *log, const struct mapping_event *event);

/* Makes every process that may have changed due at time 0. */
void mapping_log_hurry(struct mapping_log *log);

/* When the next process is due, by monotonic_ms(); or UINT64_MAX. */
uint64_t mapping_log_next_due(const struct mapping_log *log);

/* Returns false if no process is due. Else the caller reads it, and ends the look. */
bool mapping_log_begin_look(struct mapping_log *log, struct code_look *look);
/* Add all events up to now first. Returns false if there is no room for the process's lines. */
bool mapping_log_end_look(struct mapping_log *log, const struct code_look *look);

#endif
