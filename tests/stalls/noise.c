/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* noise SEED: tasks that have nothing to do with any stall. They run until this one is killed. */

#include <err.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#include "common.h"

struct routine {
	char name[NAME_SIZE];
	int cpu;
	int64_t rest, work;
};

static sem_t jobs;

static _Noreturn void *repeat(void *argument)
{
	const struct routine *routine = argument;

	set_name(routine->name);
	set_cpu(routine->cpu);
	for (;;) {
		sleep_for(routine->rest);
		spin_for(routine->work);
	}
}

static void *take_jobs(void *argument)
{
	const struct routine *routine = argument;

	while (sem_wait(&jobs) == 0)
		spin_for(routine->work);
	return NULL;
}

/* Each worker of the pool sleeps for longer than most stalls last. */
static _Noreturn void *run_pool(void *argument)
{
	const struct routine *routine = argument;

	set_name(routine->name);
	must(sem_init(&jobs, 0, 0));
	for (int workers = draw(2, 4); workers; workers--)
		start_thread(take_jobs, argument);

	for (;;) {
		sleep_for(routine->rest * draw(20, 180) / 100);
		must(sem_post(&jobs));
	}
}

static void start(void *(*run)(void *), int shortest_rest_ms, int longest_rest_ms, int64_t work)
{
	struct routine routine = { .work = work };

	draw_name(routine.name);
	routine.cpu = draw(ANY_CPU, 1);
	routine.rest = draw(shortest_rest_ms, longest_rest_ms) * MS;
	start_process(run, &routine);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: noise SEED");
	seed_draws(argv[1]);
	set_name("supervisor");

	start(run_pool, 150, 400, MS);
	for (int sleepers = draw(1, 3); sleepers; sleepers--)
		start(repeat, 300, 1200, 2 * MS);
	for (int periodic = draw(1, 3); periodic; periodic--)
		start(repeat, 10, 100, 200 * US);
	if (draw(0, 1))
		start(repeat, 30, 60, 4 * MS);
	pause();
}
