/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * round-trips RATE SECONDS TIMES
 *
 * A load for the scheduler: threads on the first two CPUs wake each other RATE times a second.
 */
#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/thread.h"
#include "load.h"

static int there[2], back[2];

static void *answer(UNUSED void *argument)
{
	char byte;

	load_move_to_cpu(1);
	while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
		continue;
	return NULL;
}

int main(int argc, char **argv)
{
	struct load_times times = { .began = monotonic_ns() };
	uint64_t rate = argc == 4 ? strtoull(argv[1], NULL, 10) : 0;
	uint64_t trips = rate ? rate * strtoull(argv[2], NULL, 10) : 0, warming_up = 0;
	pthread_t other;
	char byte = 0;

	if (trips <= rate)
		errx(2, "usage: round-trips RATE SECONDS TIMES, with at least 2 seconds");
	if (pipe(there) < 0 || pipe(back) < 0 || pthread_create(&other, NULL, answer, NULL) != 0)
		errx(1, "cannot start a thread");

	load_move_to_cpu(0);
	for (uint64_t trip = 1; trip <= trips; trip++) {
		if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
			err(1, "cannot wake the other thread");
		load_sleep_until(times.began + trip * 1000000000 / rate);
		if (trip == rate)
			warming_up = daemons_sum(daemon_cpu_ns);
	}

	times.daemons_cpu = daemons_sum(daemon_cpu_ns) - warming_up;
	load_save(argv[3], &times);
	return 0;
}
