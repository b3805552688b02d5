/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Has the kernel time an operation, from its opening event to its closing one. Histogram triggers
 * keep each start in a table, and make a synthetic event of each result.
 *
 * The kernel never frees an entry of such a table, and cannot clear one that has variables. So a
 * timer has two sets of histograms. When one is half full, the other is made anew beside it, and
 * the older one still finishes the operations that only it has seen begin.
 */
#ifndef FLYREC_KERNEL_LATENCY_H
#define FLYREC_KERNEL_LATENCY_H

#include "base/text.h"
#include "kernel/alarm.h"

enum latency_kind { LATENCY_WAKEUP, LATENCY_BLOCK, LATENCY_SYSCALL, LATENCY_IRQ, LATENCY_KINDS };

/* What one timer measures. A kind may need several. */
enum latency_operation {
	TIMED_WAKEUP,
	TIMED_TRANSFER,
	TIMED_FLUSH,
	TIMED_SYSCALL,
	TIMED_IRQ,
	TIMED_IRQ_THREAD
};

#define LATENCY_MOST_OPERATIONS 2

struct latency_limit {
	enum latency_kind kind;
	uint64_t threshold_us;
};

/* One operation that passed the limit. */
struct slow_operation {
	uint64_t start_ns;
	uint64_t duration_ns;
	uint32_t pid;
	uint64_t number; /* of the system call, the interrupt or the sector */
	uint32_t device;
};

/* What latency_timer_maintain() has found, and repaired. */
struct latency_faults {
	uint64_t untimed; /* operations for which the table had no room */
	bool hurried; /* a table was dropped so soon that a slow operation may have outlasted it */
	bool tampered;
};

struct latency_timer;

/* Reads "KIND TIME". */
int latency_parse(const char *text, struct latency_limit *limit, struct error *error);

/* Returns how many there are. A user's filter is on the opening event of the first. */
size_t latency_operations(enum latency_kind kind, const enum latency_operation **operations);

/* Completes a sentence that begins with the task's name. */
struct formatted latency_describe(enum latency_operation timed,
				  const struct slow_operation *operation);

/* Fails if the kernel cannot time @kind, or rejects @filter, which may be NULL. */
int latency_check(struct instance *instance, enum latency_kind kind, const char *filter,
		  struct error *error);

/* Sets up a new instance for timers. It records nothing, and must see every task and CPU. */
int latency_prepare(struct instance *instance, struct error *error);

/*
 * Changes nothing in the kernel. Timers with the same @group and @key are the same one there, so a
 * later recorder takes it over. @group and @filter must outlive the timer.
 */
struct latency_timer *latency_timer_new(struct instance *instance, const char *group, uint32_t key,
					enum latency_operation operation, uint64_t threshold_us,
					const char *filter, struct error *error);
void latency_timer_free(struct latency_timer *timer);

/* These store the undo log. Probes come first. A running timer is left as it is. */
int latency_timer_define_probes(const struct latency_timer *timer, struct error *error);
int latency_timer_start(struct latency_timer *timer, struct error *error);
int latency_timer_remove(struct latency_timer *timer, struct error *error);

/* The synthetic event, and the filter that lets only slow operations through. */
const char *latency_timer_event(const struct latency_timer *timer);
struct formatted latency_timer_filter(const struct latency_timer *timer);

/* The events that show an operation in a trace: its start, its end, and a requeue or NULL. */
#define TIMER_EVENTS 3
void latency_timer_get_events(const struct latency_timer *timer, const char *events[TIMER_EVENTS]);

/* For a timer of TIMED_IRQ: whether its filter has let that interrupt through. */
bool latency_timer_has_seen_irq(const struct latency_timer *timer, uint64_t irq);

/* False for a record of another event, and for the second record of one operation. */
bool latency_timer_decode(struct latency_timer *timer, const struct trace_event *record,
			  struct slow_operation *operation);

/* Renews a table that is filling up, without disk I/O. It is next due at the deadline. */
int latency_timer_maintain(struct latency_timer *timer, struct latency_faults *faults,
			   struct error *error);
uint64_t latency_timer_deadline(const struct latency_timer *timer);

#endif
