/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How each kind of operation is timed, and the histograms that do it. */
#ifndef FLYREC_TRIGGER_LATENCY_PRIVATE_H
#define FLYREC_TRIGGER_LATENCY_PRIVATE_H

#include "kernel/events.h"
#include "kernel/probes.h"

#define SETS 2
#define EVENT_NAME_SIZE (2 * PROBE_NAME_SIZE)

/* What one timer measures. A kind may need several. */
enum latency_operation {
	TIMED_WAKEUP,
	TIMED_TRANSFER,
	TIMED_FLUSH,
	TIMED_SYSCALL,
	TIMED_IRQ,
	TIMED_IRQ_THREAD,
	TIMED_FUNCTION,
	TIMED_OPERATIONS,
};

/* One operation that passed the limit. */
struct slow_operation {
	uint64_t start_ns;
	uint64_t duration_ns;
	uint32_t pid;
	uint64_t number; /* of the system call, the interrupt or the sector */
	uint32_t device;
	const char *name; /* of the system call; or NULL */
};

struct latency_method {
	const char *opening; /* these two are NULL for probes on the trigger's own function */
	const char *closing;
	const char *opening_key; /* the fields by which the two events are paired */
	const char *closing_key;
	const char *condition;	      /* on the opening event, beside the user's; or NULL */
	const char *common_condition; /* on every event; or NULL */

	/* If any are given, the two events are probes on these functions' entries and returns. */
	const char *functions[2];

	/* An event after which a stored start is void, and its key; or NULL. */
	const char *voiding;
	const char *voiding_key;

	/* An event after which the same operation opens again, with the opening key; or NULL. */
	const char *requeuing;

	const char *pid; /* the closing event's field; NULL for the opening event's task */
	/* Of the synthetic event: the pid, and others. Types must match by name. */
	const char *fields;
	const char *parameters; /* the closing event's fields that fill the others */
	uint32_t table_size;
	bool never_fills; /* so its size is not asked for, which prints all of the event's tables */
};

extern const struct latency_method latency_methods[TIMED_OPERATIONS];

/* Completes a sentence that begins with the task's name. */
struct formatted latency_describe(enum latency_operation timed,
				  const struct slow_operation *operation);

/* A timer's two sets of histograms. */
struct histograms {
	struct instance *instance;
	const struct latency_method *method;
	const char *filter; /* or NULL */
	uint32_t key;
	char opening[EVENT_NAME_SIZE];
	char closing[EVENT_NAME_SIZE];
	char result[EVENT_NAME_SIZE]; /* the synthetic event */
};

/* A set's table of starts. */
struct table {
	bool exists;
	bool whole; /* the rest of its set exists too */
	uint64_t entries;
	uint64_t dropped;
};

int histograms_read_tables(const struct histograms *histograms, struct table tables[SETS],
			   struct error *error);

/* Whether a table of starts has an entry whose last key is @number. */
bool histograms_have_key(const struct histograms *histograms, uint64_t number);

/* Both sets go into the undo log at the start, so that a renewal waits for no disk. */
int histograms_note(const struct histograms *histograms, struct error *error);

/* Takes over the sets that an earlier recorder has left. */
int histograms_resume(const struct histograms *histograms, struct error *error);

int histograms_renew_set(const struct histograms *histograms, int set, bool exists,
			 struct error *error);
int histograms_remove_set(const struct histograms *histograms, int set, struct error *error);

/* Removes both sets, and their undo steps. */
int histograms_remove(const struct histograms *histograms, struct error *error);

#endif
