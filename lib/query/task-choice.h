/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From the pids and names that a flag such as -P gives to the pids of a trace set. */
#ifndef FLYREC_QUERY_TASK_CHOICE_H
#define FLYREC_QUERY_TASK_CHOICE_H

#include "read/trace-set.h"

/* A name takes each thread that has it at some time in the range, and all threads of such a
 * process. */
int task_choice_find_pids(const struct trace_set *set, const char *flag,
			  const struct strlist *tasks, struct counts *pids, struct error *error);

#endif
