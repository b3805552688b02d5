/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What interrupted each CPU and when, and so what really caused a wakeup: an event in an interrupt
 * has the pid of whichever task the interrupt landed on.
 */
#ifndef FLYREC_ANALYZE_INTERRUPTS_H
#define FLYREC_ANALYZE_INTERRUPTS_H

#include "analyze/clues.h"
#include "analyze/intervals.h"

enum wake_source {
	WAKE_UNSEEN,	/* the trace has no such wakeup */
	WAKE_INTERRUPT, /* of the device or the softirq that the label names, if there is one */
	WAKE_TASK,	/* also through a packet that it sent */
	WAKE_TIMER,
	WAKE_DISK,
	WAKE_NETWORK,
};

struct wake {
	enum wake_source source;
	bool is_packet;
	uint32_t cpu;
	int32_t waker;	   /* of WAKE_TASK */
	int32_t thread;	   /* that the wakeup ran in, perhaps by chance; 0 in a hard interrupt */
	const char *label; /* or NULL */
	uint64_t device;   /* of WAKE_DISK */
	uint64_t due;	   /* when a timer was due, or an I/O limit let the request go; or 0 */
};

static inline bool wakes_are_equal(const struct wake *one, const struct wake *other)
{
	return one->source == other->source && one->is_packet == other->is_packet &&
	       one->cpu == other->cpu && one->waker == other->waker &&
	       one->thread == other->thread && one->label == other->label &&
	       one->device == other->device && one->due == other->due;
}

/* Without the time of those that interrupted it in turn. */
struct interruption {
	struct interval time;
	const char *label;
};

/* A cgroup's CPU quota was renewed, or that of the real-time tasks. */
struct refill {
	struct interval time;
	uint64_t timer; /* each cgroup has its own */
	bool is_real_time;
};

struct interrupts;

/* Returns NULL without memory. Labels last as long as the result. */
struct interrupts *interrupts_new(const struct trace_set *set, const struct clues *clues);
void interrupts_free(struct interrupts *interrupts);

/* Takes every event, whether or not it is a clue. These two return false without memory. */
bool interrupts_add(struct interrupts *interrupts, const struct trace_event *event,
		    const struct clue *clue);
bool interrupts_switch(struct interrupts *interrupts, const struct trace_event *event,
		       int32_t next_pid);
/* For the event that was added last. @released is as a wake's @due. */
void interrupts_note_completion(struct interrupts *interrupts, const struct trace_event *event,
				uint64_t device, uint64_t released);
/* At a hole. */
void interrupts_forget(struct interrupts *interrupts);
/* @saw_everything is false for a trace of some tasks or CPUs. */
void interrupts_finish(struct interrupts *interrupts, bool saw_everything);

/* What caused the event that was added last. */
struct wake interrupts_find_wake(const struct interrupts *interrupts,
				 const struct trace_event *event);

const struct intervals *interrupts_on(const struct interrupts *interrupts, uint32_t cpu);
/* Intervals in which a tick was overdue. They mean something only if the CPU was not idle. */
const struct intervals *interrupts_missed_ticks(const struct interrupts *interrupts, uint32_t cpu);
const struct intervals *interrupts_refills(const struct interrupts *interrupts);

#endif
