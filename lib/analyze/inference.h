/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What the scheduler's events show of a scope that a file does not state, or that follows a cgroup
 * or a task's children. It takes a pass of its own over the events.
 *
 * A "break" is where a CPU has another task than its last switch gave it. With a filter on pids,
 * the kernel records a switch if either task is traced. So the two tasks of a break are untraced,
 * and a task that switches with an untraced one is traced. If two such tasks switch with each
 * other, there is no filter, and events were lost at each break.
 */
#ifndef FLYREC_ANALYZE_INFERENCE_H
#define FLYREC_ANALYZE_INFERENCE_H

#include "analyze/periods.h"
#include "format/meter.h"

struct inferred_task {
	bool is_traced;
	bool is_in_break;
	bool is_absent; /* it was woken, and neither ran nor had a reason not to */
};

struct inference {
	bool has_events[KNOWN_KINDS];
	uint32_t buffers[KNOWN_KINDS]; /* as in struct periods */
	bool limits_tasks;
	bool lacks_cpus;
	uint64_t break_count;
	struct coverage losses; /* the breaks as holes, unless a filter explains them */
	struct table tasks;	/* by struct task_key */
};

/* The caller clears @inference in any case. */
int inference_run(struct inference *inference, const struct trace_set *set,
		  const struct known_events *known, const struct periods *periods,
		  const struct meter *meter, struct error *error);
void inference_clear(struct inference *inference);

/* Never NULL. */
const struct inferred_task *inference_task(const struct inference *inference, struct task_key key);

#endif
