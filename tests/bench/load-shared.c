/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the loads and their measurement have in common. */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/io.h"
#include "base/thread.h"
#include "load.h"

void load_save(const char *path, struct load_times *times)
{
	int fd = open(path, O_WRONLY | O_CREAT, 0600);

	times->cpu = daemon_cpu_ns(getpid());
	times->ended = monotonic_ns();
	if (fd < 0 || io_write(fd, times, sizeof(*times)) < 0)
		err(1, "%s", path);
	io_close(&fd);
}

void load_move_to_cpu(size_t cpu)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	sched_setaffinity(0, sizeof(only), &only);
}

void load_sleep_until(uint64_t nanoseconds)
{
	struct timespec until = { (time_t)(nanoseconds / 1000000000),
				  (long)(nanoseconds % 1000000000) };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

uint64_t daemons_sum(uint64_t (*measure)(pid_t pid))
{
	char *rest = getenv("DAEMONS");
	uint64_t sum = 0;

	for (long pid; rest && (pid = strtol(rest, &rest, 10));)
		sum += measure((pid_t)pid);
	return sum;
}

int read_cpu_ns(pid_t pid, uint64_t *nanoseconds)
{
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) < 0)
		return -1;
	*nanoseconds = (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
	return 0;
}

uint64_t daemon_cpu_ns(pid_t pid)
{
	uint64_t nanoseconds;

	if (read_cpu_ns(pid, &nanoseconds) < 0)
		errx(1, "cannot read the CPU time of process %d", pid);
	return nanoseconds;
}
