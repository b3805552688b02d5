/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Why a task at the end of a chain of waits did not get on; and what to record to know more. */
#ifndef FLYREC_ANALYZE_CAUSES_H
#define FLYREC_ANALYZE_CAUSES_H

#include <stdbool.h>

enum cause {
	CAUSE_UNKNOWN,
	CAUSE_RUNNING,
	CAUSE_SLEEP,
	CAUSE_PREEMPTED,
	CAUSE_PRIORITY_INVERSION,
	CAUSE_INTERRUPTS,
	CAUSE_CPU_QUOTA,
	CAUSE_RT_THROTTLING,
	CAUSE_CPU_ABSENT,
	CAUSE_DISK,
	CAUSE_IO_LIMIT,
	CAUSE_DIRTY_THROTTLING,
	CAUSE_MEMORY_HIGH,
	CAUSE_PAGE_FAULT,
	CAUSE_RECLAIM,
	CAUSE_KERNEL_LOCK,
	CAUSE_STOPPED,
	CAUSE_FROZEN,
	CAUSE_NETWORK,
	CAUSES,
};

/* The columns of `flyrec tasks`. */
enum activity {
	ACTIVITY_RUNNING,
	ACTIVITY_RUNNABLE,
	ACTIVITY_THROTTLED,
	ACTIVITY_DISK,
	ACTIVITY_MEMORY,
	ACTIVITY_ASLEEP,
	ACTIVITY_UNKNOWN,
	ACTIVITIES,
};

/* How much a long time of a cause says that something was wrong. */
enum severity {
	SEVERITY_ORDINARY,   /* an idle worker's wait ends in this as well */
	SEVERITY_CONTENTION, /* a busy machine always has some */
	SEVERITY_FAULT,
};

struct cause_row {
	const char *name;
	const char *phrase; /* follows "it was"; render/stall-words.c explains the braces */
	bool blames_itself; /* the task at the chain's end is the culprit */
	enum severity severity;
	enum activity activity; /* of a task that has this cause itself */
};

extern const struct cause_row cause_rows[CAUSES];
extern const char *const activity_names[ACTIVITIES];

enum advice {
	ADVICE_NONE,
	ADVICE_SWITCHES,
	ADVICE_WAKINGS,
	ADVICE_INTERRUPTS,
	ADVICE_TIMERS,
	ADVICE_STACKS,
	ADVICE_REQUESTS,
	ADVICE_SIGNALS,
	ADVICE_SCOPE,
	ADVICE_HOLE,
	ADVICE_EARLIER,
	ADVICE_LATER,
	ADVICES,
};

extern const char *const advice_texts[ADVICES];

#endif
