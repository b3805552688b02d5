/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The kernel's events that say who runs and who waits, in plain values. */
#ifndef FLYREC_ANALYZE_KNOWN_EVENTS_H
#define FLYREC_ANALYZE_KNOWN_EVENTS_H

#include "read/trace-set.h"

enum known_kind {
	KNOWN_NONE,
	KNOWN_SWITCH,
	KNOWN_WAKING, /* in the waker's context; the wakeup proper may follow on another CPU */
	KNOWN_WAKEUP,
	KNOWN_WAKEUP_NEW,
	KNOWN_ISSUE,
	KNOWN_REQUEUE,
	KNOWN_COMPLETE,
	KNOWN_STACK,
	KNOWN_KINDS,
};

/* How a task leaves its CPU. */
enum departure { LEAVES_RUNNABLE, LEAVES_ASLEEP, LEAVES_BLOCKED, LEAVES_DEAD };

#define NO_CPU UINT32_MAX

/* As the kernel counts: lower is more urgent, and a normal task with nice 0 has the default. */
#define FIRST_NORMAL_PRIORITY 100
#define DEFAULT_PRIORITY 120

struct request_key {
	uint64_t device;
	uint64_t sector;
};

/* A flush has no sectors, and its events give different numbers for the first. */
static inline struct request_key request_key_of(uint64_t device, uint64_t sector, uint32_t sectors)
{
	return (struct request_key){ device, sectors ? sector : UINT64_MAX };
}

struct known_event {
	enum known_kind kind;
	int32_t pid; /* the task that leaves the CPU, is woken, or issues the request */
	struct line name;
	int16_t priority;

	/* Of a switch. */
	uint64_t state; /* as the kernel gives it */
	enum departure departure;
	bool is_stopped; /* by a signal or a debugger */
	int32_t next_pid;
	int16_t next_priority;
	struct line next_name;

	/* Of a wakeup. */
	uint32_t target_cpu; /* or NO_CPU */

	/* Of a request. */
	struct request_key request;
	uint32_t sectors;
	struct line operation;

	struct field_array stack;
};

#define KNOWN_FIELDS 7

/* Only known-events.c touches the fields. */
struct known_events {
	const struct event_field *fields[KNOWN_KINDS][KNOWN_FIELDS];
	bool has[KNOWN_KINDS];
	uint8_t kinds[EVENT_IDS];
};

/* @known must be zeroed. A format that lacks a field which tells the tasks apart is left out. */
void known_events_find(struct known_events *known, const struct trace_set *set);

static inline bool known_events_have(const struct known_events *known, enum known_kind kind)
{
	return known->has[kind];
}

static inline enum known_kind known_kind_of(const struct known_events *known,
					    const struct trace_event *event)
{
	return known->kinds[event->id];
}

/* Sets only the members that the event's kind has. */
void known_event_read(const struct known_events *known, const struct trace_event *event,
		      struct known_event *out);

/* From "system:name". */
enum known_kind known_kind_named(const char *name);

static inline bool known_is_wakeup(enum known_kind kind)
{
	return kind >= KNOWN_WAKING && kind <= KNOWN_WAKEUP_NEW;
}

#endif
