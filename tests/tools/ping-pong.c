/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * ping-pong ROUNDS: two threads on one CPU wake each other, and it prints the nanoseconds for one
 * wakeup. They have one real-time priority, so each runs until it sleeps.
 */

#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static int there[2], back[2];

static void *answer(void *nothing)
{
	char byte;

	while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
		continue;
	return nothing;
}

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(int argc, char **argv)
{
	long rounds = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	long long began;
	pthread_t other;
	cpu_set_t cpus;
	char byte = 0;

	if (rounds <= 0)
		errx(2, "usage: ping-pong ROUNDS");

	CPU_ZERO(&cpus);
	CPU_SET(1, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) < 0 ||
	    pthread_setschedparam(pthread_self(), SCHED_FIFO,
				  &(struct sched_param){ .sched_priority = 1 }) ||
	    pipe(there) < 0 || pipe(back) < 0 || pthread_create(&other, NULL, answer, NULL))
		errx(1, "cannot start two real-time threads");

	began = now_ns();
	for (long round = 0; round < rounds; round++)
		if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
			err(1, "pipe");

	printf("%lld\n", (now_ns() - began) / (2 * rounds));
	return 0;
}
