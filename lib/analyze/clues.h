/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The kernel's events that say why a task waits, in plain values. Any of them may be missing. */
#ifndef FLYREC_ANALYZE_CLUES_H
#define FLYREC_ANALYZE_CLUES_H

#include "read/trace-set.h"

/* After each: what its numbers are. An exit follows its entry. */
enum clue_kind {
	CLUE_NONE,
	CLUE_HANDLER_ENTRY, /* irq; the text is the device */
	CLUE_HANDLER_EXIT,
	CLUE_SOFTIRQ_ENTRY, /* vector */
	CLUE_SOFTIRQ_EXIT,
	CLUE_HRTIMER_ENTRY, /* function, timer, now */
	CLUE_HRTIMER_EXIT,
	CLUE_TIMER_ENTRY, /* function */
	CLUE_TIMER_EXIT,
	CLUE_SOFTIRQ_RAISE, /* vector */
	/* The rest are about a task. */
	CLUE_HRTIMER_START, /* function, timer, expiry */
	CLUE_MIGRATION,	    /* pid, from CPU, to CPU */
	CLUE_WORK,	    /* function */
	CLUE_BIO,	    /* device, sector, sectors */
	CLUE_INODE_DIRTIED, /* inode; the text is the device */
	CLUE_INODE_WRITTEN, /* likewise */
	CLUE_RECLAIM_BEGINS,
	CLUE_RECLAIM_ENDS,
	CLUE_SIGNAL, /* signal, pid */
	CLUE_FREEZE, /* the text is the cgroup */
	CLUE_THAW,   /* likewise */
	CLUE_KINDS,
};

#define CLUE_NUMBERS 3
#define CLUE_EVENTS 32

struct clue {
	enum clue_kind kind;
	uint64_t numbers[CLUE_NUMBERS];
	struct line text;
};

/* Only clues.c touches the fields. */
struct clues {
	uint32_t cpu_count;
	const struct event_field *fields[CLUE_EVENTS][CLUE_NUMBERS + 1];
	uint32_t buffers[CLUE_KINDS]; /* the first that had each, plus 1 */
	bool is_stated[CLUE_KINDS];
	uint8_t rows[EVENT_IDS];
};

/* @clues must be zeroed. */
void clues_find(struct clues *clues, const struct trace_set *set);
/* For any other event, and for one that another buffer has too, it sets only CLUE_NONE. */
void clues_read(struct clues *clues, const struct trace_event *event, struct clue *clue);
/* Whether the kind was being recorded, by the scope or by the events so far. */
bool clues_have(const struct clues *clues, enum clue_kind kind);

#endif
