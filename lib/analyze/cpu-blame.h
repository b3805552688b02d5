/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Charges the time in which a task had a CPU, or was ready for one. Each gives all of @range. */
#ifndef FLYREC_ANALYZE_CPU_BLAME_H
#define FLYREC_ANALYZE_CPU_BLAME_H

#include "analyze/blame.h"

void cpu_blame_running(const struct schedule *schedule, const struct task_log *task,
		       const struct task_span *span, struct interval range,
		       const struct blame_sink *sink);

/* @victim_priority is that of the task at the chain's start. */
void cpu_blame_runnable(const struct schedule *schedule, const struct task_log *task,
			const struct task_span *span, struct interval range,
			int16_t victim_priority, const struct blame_sink *sink);

/* For the time after the task's timer was due on @cpu. */
void cpu_blame_late_timer(const struct schedule *schedule, const struct task_log *task,
			  uint32_t cpu, struct interval range, const struct blame_sink *sink);

#endif
