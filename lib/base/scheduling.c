/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/scheduling.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#define HURRIED_NICENESS (-15)

static void find_ordinary_cpus(struct cpus *cpus)
{
	struct cpus isolated;

	cpus_read("isolated", &isolated);
	*cpus = (struct cpus){ 0 };
	sched_getaffinity(0, sizeof(*cpus), (cpu_set_t *)cpus);
	cpus_subtract(cpus, &isolated);
	if (cpus_is_empty(cpus)) {
		cpus_read("online", cpus);
		cpus_subtract(cpus, &isolated);
	}
}

size_t scheduling_count_cpus(void)
{
	struct cpus cpus = { 0 };

	sched_getaffinity(0, sizeof(cpus), (cpu_set_t *)&cpus);
	return (size_t)MAX(CPU_COUNT_S(sizeof(cpus), (cpu_set_t *)&cpus), 1);
}

int scheduling_set_cpus(const struct cpus *chosen, bool polling, struct error *error)
{
	struct cpus cpus;

	if (chosen)
		cpus = *chosen;
	else if (polling)
		find_ordinary_cpus(&cpus);
	else
		return 0;

	if (sched_setaffinity(0, sizeof(cpus), (const cpu_set_t *)&cpus) == 0)
		return 0;
	return errno == EINVAL ? error_usage(error, "none of the recorder's CPUs is online") :
				 error_errno(error, "cannot move the recorder to its CPUs");
}

void scheduling_hurry(void)
{
	setpriority(PRIO_PROCESS, (id_t)gettid(), HURRIED_NICENESS);
}

int scheduling_set_priority(int64_t priority, struct error *error)
{
	struct sched_param parameters = { .sched_priority = (int)priority };

	errno = pthread_setschedparam(pthread_self(), priority ? SCHED_FIFO : SCHED_OTHER,
				      &parameters);
	if (errno)
		return error_errno(error, "cannot give the recorder a real-time priority");
	return 0;
}

void scheduling_relax(void)
{
	scheduling_set_priority(0, IGNORE_ERROR);
	setpriority(PRIO_PROCESS, (id_t)gettid(), 0);
}
