/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/worker.h"

#include <semaphore.h>

#include "base/thread.h"

struct worker {
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct list items;
	bool stopping;
};

static struct work_item *await_item(struct worker *worker)
{
	struct work_item *work_item;
	GUARD(&worker->lock);

	while (!(work_item = list_pop(&worker->items)) && !worker->stopping)
		pthread_cond_wait(&worker->changed, &worker->lock);
	return work_item;
}

static void *run(void *worker)
{
	struct work_item *work_item;

	while ((work_item = await_item(worker)))
		work_item->run(work_item->context);
	return NULL;
}

static void free_worker(struct worker *worker)
{
	pthread_cond_destroy(&worker->changed);
	pthread_mutex_destroy(&worker->lock);
	free(worker);
}

struct worker *worker_start(const char *name, struct error *error)
{
	struct worker *worker = alloc_zeroed(sizeof(*worker), error);

	if (!worker)
		return NULL;

	pthread_mutex_init(&worker->lock, NULL);
	condition_init(&worker->changed);
	if (thread_start(&worker->thread, name, run, worker, error) < 0) {
		free_worker(worker);
		return NULL;
	}

	return worker;
}

void worker_submit(struct worker *worker, struct work_item *work_item)
{
	GUARD(&worker->lock);

	list_append(&worker->items, &work_item->link, work_item);
	pthread_cond_signal(&worker->changed);
}

struct awaited {
	int (*work)(void *context, struct error *error);
	void *context;
	struct error *error;
	int result;
	sem_t done;
};

static void run_awaited(void *context)
{
	struct awaited *awaited = context;

	awaited->result = awaited->work(awaited->context, awaited->error);
	sem_post(&awaited->done);
}

int worker_call(struct worker *worker, int (*work)(void *context, struct error *error),
		void *context, struct error *error)
{
	struct awaited awaited = { work, context, .error = error };
	struct work_item item = { .run = run_awaited, .context = &awaited };

	sem_init(&awaited.done, 0, 0);
	worker_submit(worker, &item);
	while (sem_wait(&awaited.done) < 0)
		continue;
	sem_destroy(&awaited.done);
	return awaited.result;
}

void worker_stop(struct worker *worker)
{
	if (!worker)
		return;

	pthread_mutex_lock(&worker->lock);
	worker->stopping = true;
	pthread_cond_signal(&worker->changed);
	pthread_mutex_unlock(&worker->lock);

	pthread_join(worker->thread, NULL);
	free_worker(worker);
}

int worker_call_once(const char *name, int (*work)(void *context, struct error *error),
		     void *context, struct error *error)
{
	struct worker *worker = worker_start(name, error);
	int result = worker ? worker_call(worker, work, context, error) : -1;

	worker_stop(worker);
	return result;
}
