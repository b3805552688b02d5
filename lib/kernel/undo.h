/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The undo log: how to restore what a session changes outside its own instances. A step is stored
 * before its change is made, so the next daemon can run the steps of one that died.
 */
#ifndef FLYREC_KERNEL_UNDO_H
#define FLYREC_KERNEL_UNDO_H

#include <stddef.h>

#include "kernel/tracing.h"

enum undo_kind {
	UNDO_SETTING, /* the text replaces the file's contents */
	UNDO_ENTRY,   /* the text is appended, and removes an entry */
	UNDO_PROBE,   /* likewise, but only once no instance uses the probe */
	UNDO_KINDS,
};

struct undo_step {
	enum undo_kind kind;
	char *file; /* from the top of tracefs */
	char *text;
};

struct undo {
	struct undo_step *steps;
	size_t count;
	int (*store)(void *context, struct error *error);
	void *context;
};

/*
 * Adds a step without storing the log. Only a setting's first step is kept. Returns -1 without
 * memory.
 */
int undo_add(struct undo *undo, enum undo_kind kind, const char *file, const char *text);

/* Adds a step and, if it is new, stores the log. */
int undo_note(struct undo *undo, enum undo_kind kind, const char *file, const char *text,
	      struct error *error);

/* Drops the steps from @count on, whose changes turned out not to happen. */
int undo_forget(struct undo *undo, size_t count, struct error *error);

/* Whether the log has this step, or with NULL for @text any in @file. Dropping it stores the log.
 */
bool undo_has(const struct undo *undo, const char *file, const char *text);
int undo_drop(struct undo *undo, const char *file, const char *text, struct error *error);

/* Drops the steps for an instance that is gone, or now someone else's; "" is the top level. */
void undo_drop_instance(struct undo *undo, const char *name);

/* Runs the probes' steps, or all the others, in reverse order. Continues after a failure. */
int undo_run(const struct undo *undo, const struct tracing *tracing, bool probes,
	     struct error *error);

void undo_clear(struct undo *undo);

#endif
