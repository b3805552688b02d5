/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The tasks that only serve others, by the names that the kernel gives them. */
#ifndef FLYREC_ANALYZE_TASK_KIND_H
#define FLYREC_ANALYZE_TASK_KIND_H

enum task_kind {
	TASK_OF_A_PROGRAM,
	TASK_FOR_INTERRUPTS, /* runs handlers, softirqs or timers */
	TASK_WORKER,	     /* runs one unrelated job after another */
	TASK_JOURNAL,
	TASK_OF_THE_KERNEL, /* any other */
	TASK_OF_FLYREC,
};

enum task_kind task_kind_of(const char *name);

#endif
