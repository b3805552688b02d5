/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "file/syncer.h"

#include <semaphore.h>
#include <stdlib.h>

#include "base/worker.h"

struct syncer {
	struct part *part;
	struct progress *progress;
	void (*before_header)(void *context, uint64_t time);
	void *context;
	struct worker *worker;
	struct work_item work_item;
	sem_t done;
	bool asked;
	uint64_t checkpoint_time;
	bool pages_failed;
	struct error error;
};

static void sync_part(void *context)
{
	struct syncer *syncer = context;

	syncer->pages_failed = part_sync_sealed(syncer->part, &syncer->error) < 0;
	if (!syncer->pages_failed && syncer->checkpoint_time) {
		syncer->before_header(syncer->context, syncer->checkpoint_time);
		if (part_update_header(syncer->part, &syncer->error) == 0)
			progress_note_checkpoint(syncer->progress, syncer->checkpoint_time);
	}

	/* The writer may have nothing to wake it. */
	if (error_is_set(&syncer->error))
		progress_fail(syncer->progress, &syncer->error);
	sem_post(&syncer->done);
}

struct syncer *syncer_start(struct part *part, struct progress *progress,
			    void (*before_header)(void *context, uint64_t time), void *context,
			    struct error *error)
{
	struct syncer *syncer = alloc_zeroed(sizeof(*syncer), error);

	if (!syncer)
		return NULL;

	syncer->part = part;
	syncer->progress = progress;
	syncer->before_header = before_header;
	syncer->context = context;
	syncer->work_item = (struct work_item){ .run = sync_part, .context = syncer };
	sem_init(&syncer->done, 0, 0);
	syncer->worker = worker_start("flyrec-sync", error);
	if (syncer->worker)
		return syncer;

	syncer_stop(syncer);
	return NULL;
}

void syncer_stop(struct syncer *syncer)
{
	if (!syncer)
		return;

	worker_stop(syncer->worker);
	sem_destroy(&syncer->done);
	free(syncer);
}

bool syncer_is_idle(struct syncer *syncer)
{
	syncer->asked = syncer->asked && sem_trywait(&syncer->done) < 0;
	return !syncer->asked;
}

void syncer_request(struct syncer *syncer, uint64_t checkpoint_time)
{
	part_seal(syncer->part);
	syncer->checkpoint_time = checkpoint_time;
	syncer->asked = true;
	worker_submit(syncer->worker, &syncer->work_item);
}

int syncer_await(struct syncer *syncer, struct error *error)
{
	while (syncer->asked)
		syncer->asked = sem_wait(&syncer->done) < 0;
	if (!error_is_set(&syncer->error))
		return 0;

	if (syncer->pages_failed)
		part_roll_back(syncer->part);
	*error = syncer->error;
	syncer->error = (struct error){ 0 };
	return -1;
}
