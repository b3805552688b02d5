/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the load tells of itself, in a file. Times are monotonic nanoseconds. */
#ifndef FLYREC_TESTS_BENCH_LOAD_H
#define FLYREC_TESTS_BENCH_LOAD_H

#include <stdint.h>
#include <sys/types.h>

struct load_times {
	uint64_t began;
	uint64_t ended;
	uint64_t cpu;
	uint64_t events;
	uint64_t bytes;
	uint64_t daemons_cpu; /* from the second second of the scheduler's load on */
};

/* Stores @times in @path, with the load's end and its CPU time, which are now. */
void load_save(const char *path, struct load_times *times);

void load_move_to_cpu(size_t cpu);
void load_sleep_until(uint64_t nanoseconds);

/* Calls @measure for each pid in $DAEMONS, and returns the sum. */
uint64_t daemons_sum(uint64_t (*measure)(pid_t pid));
uint64_t daemon_cpu_ns(pid_t pid);
/* The same for a process that may have ended. Returns -1 then. */
int read_cpu_ns(pid_t pid, uint64_t *nanoseconds);

#endif
