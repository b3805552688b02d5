/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The whole timeline of a trace set in memory, with the evidence that explains it: each task's
 * spans and what ended its sleeps, and who had each CPU. It does not change once it is read.
 */
#ifndef FLYREC_ANALYZE_SCHEDULE_H
#define FLYREC_ANALYZE_SCHEDULE_H

#include "analyze/disks.h"
#include "analyze/holds.h"
#include "analyze/interrupts.h"
#include "analyze/stacks.h"

/* Most of a schedule's memory is these. */
struct task_span {
	struct interval time;
	uint32_t cpu; /* or NO_CPU */
	int16_t priority;
	enum span_state state : 8;
	bool is_open : 1;

	/* Of a sleep. */
	bool is_stopped : 1;
	bool began_unseen : 1; /* before the trace or in a hole, so it may be of any kind */
	bool precedes_birth : 1;
	bool has_timeout : 1;
	uint32_t wake;		   /* for schedule_wake() */
	int32_t last_woken;	   /* by the task just before; or 0 */
	const struct stack *stack; /* or NULL */
};

struct migration {
	struct interval time;
	uint32_t from_cpu;
	uint32_t to_cpu;
};

struct task_log {
	int32_t pid;
	enum task_kind kind;
	char name[SPAN_NAME_SIZE]; /* its last */
	uint64_t ended_at;	   /* or 0 */
	struct intervals spans;	   /* with gaps where the trace cannot tell */
	struct intervals sites;	   /* see sleep-sites.h */
	struct intervals migrations;
	struct intervals reclaims; /* plain intervals */
};

/* The time from one switch of a CPU to the next. */
struct turn {
	struct interval time;
	int32_t pid; /* 0 while it is idle */
	int16_t priority;
	bool is_real_time_throttled; /* a real-time task had to give way */
};

struct schedule;

/* @set should have a lead-in, and must outlive the result. */
struct schedule *schedule_read(const struct trace_set *set, const struct meter *meter,
			       struct error *error);
void schedule_free(struct schedule *schedule);

const struct trace_set *schedule_set(const struct schedule *schedule);
/* The time that it covers. */
struct interval schedule_time(const struct schedule *schedule);

/* These return NULL if there is none. Give NULL to get the first. */
const struct task_log *schedule_task(const struct schedule *schedule, int32_t pid);
const struct task_log *schedule_next_task(const struct schedule *schedule,
					  const struct task_log *task);
const char *schedule_task_name(const struct schedule *schedule, int32_t pid, uint64_t time);
/* Never NULL. */
const struct wake *schedule_wake(const struct schedule *schedule, const struct task_span *span);

/* With gaps where the trace cannot tell. */
const struct intervals *schedule_turns(const struct schedule *schedule, uint32_t cpu);
/* The holes in which some task may have gone unseen. */
const struct intervals *schedule_blind_times(const struct schedule *schedule);
const struct interrupts *schedule_interrupts(const struct schedule *schedule);
const struct disks *schedule_disks(const struct schedule *schedule);
const struct holds *schedule_holds(const struct schedule *schedule);

/* The task of the event or the marker that fired the set's trigger; or 0. */
int32_t schedule_trigger_pid(const struct schedule *schedule);

bool schedule_has_clue(const struct schedule *schedule, enum clue_kind kind);
bool schedule_has_wakeups(const struct schedule *schedule);
bool schedule_has_requests(const struct schedule *schedule);
/* Whether some task may have gone unseen in @time, and what would have helped. */
enum advice schedule_find_blindness(const struct schedule *schedule, struct interval time);
/* What would have shown a task in @gap. */
enum advice schedule_advise(const struct schedule *schedule, struct interval gap);

static inline bool span_is_sleep(const struct task_span *span)
{
	return span->state == SPAN_SLEEPING || span->state == SPAN_BLOCKED;
}

static inline bool span_is_runnable(const struct task_span *span)
{
	return span->state == SPAN_WOKEN || span->state == SPAN_PREEMPTED;
}

/* These two return NULL at a gap. */
static inline const struct task_span *span_before(const struct task_log *task,
						  const struct task_span *span)
{
	const struct task_span *before = span ? intervals_before(&task->spans, span) : NULL;

	return before && before->time.end == span->time.start ? before : NULL;
}

static inline const struct task_span *span_after(const struct task_log *task,
						 const struct task_span *span)
{
	const struct task_span *after = span ? intervals_after(&task->spans, span) : NULL;

	return after && after->time.start == span->time.end ? after : NULL;
}

#endif
