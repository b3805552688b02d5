/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scene.h"

#define ORDINARY_WORK (100 * US)

struct scene *scene;

static pthread_barrier_t rival_threads;

struct task *last_task(void)
{
	return &scene->chain[scene->chain_length - 1];
}

static void become(struct task *task)
{
	task->tid = gettid();
	set_name(task->name);
	set_cpu(task->cpu);
}

/* Once armed, the last task meets the trouble in all the calls of one operation. */
static void work_or_stall(void)
{
	static int call;

	if (call == 0 && scene->armed && !scene->entered) {
		scene->planted.from = now();
		scene->entered = true;
	}
	call = (call + 1) % scene->calls;

	if (scene->entered && !scene->left) {
		scene->proven_by_task += scene->trouble->stall(scene->length / scene->calls);
		scene->planted.to = now();
		scene->left = call == 0;
	} else if (scene->trouble->work) {
		scene->trouble->work();
	} else {
		spin_for(ORDINARY_WORK);
	}
}

static void call_next(struct task *task)
{
	struct link *link = &task->link;

	if (task == last_task()) {
		work_or_stall();
	} else if (link->type->lock) {
		link->type->lock(link, WAITER);
		link->type->unlock(link, WAITER);
	} else {
		link->type->send(link, WAITER);
		link->type->receive(link, WAITER);
	}
}

/* An operation counts from when it was due, so a late wakeup is a part of it. */
static void operate(struct task *victim)
{
	int64_t due = now() + victim->period;

	sleep_for(victim->period);
	for (int call = 0; call < scene->calls; call++)
		call_next(victim);

	if (scene->operation_count < MAX_OPERATIONS) {
		scene->operations[scene->operation_count] = (struct span){ due, now() };
		scene->operation_count++;
	}
}

static void serve(struct task *task, struct link *link)
{
	if (link->type->lock) {
		sleep_for(task->period);
		link->type->lock(link, OTHER);
		call_next(task);
		link->type->unlock(link, OTHER);
	} else {
		link->type->receive(link, OTHER);
		call_next(task);
		link->type->send(link, OTHER);
	}
}

static void report_ready(void)
{
	scene->ready_tasks++;
}

static void await_all_ready(void)
{
	while (scene->ready_tasks < scene->chain_length + scene->rival_threads) {
		if (scene->broken)
			exit(1);
		sleep_for(20 * MS);
	}
}

static _Noreturn void *run_chain(void *argument)
{
	struct task *task = argument;

	if (task != last_task())
		(task->link.type->joins_threads ? start_thread : start_process)(run_chain,
										task + 1);

	become(task);
	if (task != last_task())
		set_real_time(scene->trouble->waiters_priority);
	else if (scene->trouble->prepare)
		scene->trouble->prepare();
	report_ready();
	await_all_ready();

	for (;;) {
		if (task == scene->chain)
			operate(task);
		else
			serve(task, &task[-1].link);
	}
}

static void *run_rival_thread(void *task)
{
	become(task);
	report_ready();

	pthread_barrier_wait(&rival_threads);
	scene->trouble->strike(scene->length);
	pthread_barrier_wait(&rival_threads);
	pause();
	return NULL;
}

/* The rival wakes by its own timer, so that no wakeup leads from the chain to it. */
static _Noreturn void *run_rival(void *argument)
{
	struct task *task = argument;

	become(task);
	if (scene->trouble->prepare_rival)
		scene->trouble->prepare_rival();
	pthread_barrier_init(&rival_threads, NULL, (unsigned int)scene->rival_threads);
	for (int i = 1; i < scene->rival_threads; i++)
		start_thread(run_rival_thread, &scene->rival[i]);
	report_ready();

	for (;;) {
		sleep_for(task->period);
		spin_for(ORDINARY_WORK);
		if (!scene->entered || scene->struck)
			continue;

		scene->striking = true;
		pthread_barrier_wait(&rival_threads);
		scene->proven_by_rival = scene->trouble->strike(scene->length);
		pthread_barrier_wait(&rival_threads);
		scene->struck = true;
	}
}

/* A task only exits if it fails. */
static void note_exit(void)
{
	scene->broken = true;
}

void start_tasks(void)
{
	must(atexit(note_exit));
	must(prctl(PR_SET_CHILD_SUBREAPER, 1));
	start_process(run_chain, scene->chain);
	if (scene->rival_threads)
		start_process(run_rival, scene->rival);
	await_all_ready();
}

/* The rest of the chain ends with the victim. */
void end_tasks(void)
{
	kill(scene->chain->tid, SIGKILL);
	if (scene->rival_threads)
		kill(scene->rival->tid, SIGKILL);
	while (wait(NULL) > 0)
		continue;
}
