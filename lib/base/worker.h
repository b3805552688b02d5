/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A thread that runs work items one at a time, in the order of submission. */
#ifndef FLYREC_BASE_WORKER_H
#define FLYREC_BASE_WORKER_H

#include "base/error.h"
#include "base/list.h"

struct work_item {
	struct list_link link;
	void (*run)(void *context); /* may free the item */
	void *context;
};

struct worker;

struct worker *worker_start(const char *name, struct error *error);
void worker_submit(struct worker *worker, struct work_item *work_item);

/* Runs @work after all that was submitted, waits for it and returns its result. */
int worker_call(struct worker *worker, int (*work)(void *context, struct error *error),
		void *context, struct error *error);

/* Waits until all items have run, and frees the worker. Accepts NULL. */
void worker_stop(struct worker *worker);

/* worker_call() in a thread of its own, for work that changes its thread's rights or scheduling. */
int worker_call_once(const char *name, int (*work)(void *context, struct error *error),
		     void *context, struct error *error);

#endif
