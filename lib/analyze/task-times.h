/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How each task spent its own time, without following whom it waited for. */
#ifndef FLYREC_ANALYZE_TASK_TIMES_H
#define FLYREC_ANALYZE_TASK_TIMES_H

#include "analyze/schedule.h"

/* Adds the time that @task lived in @range to @sums. */
void task_times_add(const struct schedule *schedule, const struct task_log *task,
		    struct interval range, uint64_t sums[ACTIVITIES]);

/* What it mostly did in @range, which is not empty. */
enum activity task_times_find_main(const struct schedule *schedule, const struct task_log *task,
				   struct interval range);

#endif
