/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/pipeline.h"

#include <errno.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "base/scheduling.h"
#include "base/thread.h"

struct run;

struct worker {
	alignas(CACHE_LINE) struct run *run;
	pthread_t thread;
	struct buffer batch;
	struct buffer converted;
};

struct run {
	const struct pipeline *pipeline;
	struct worker workers[PIPELINE_WORKERS];
	atomic_bool has_ended;

	pthread_mutex_t filling; /* for these two */
	uint64_t filled;
	struct error fill_error;

	pthread_mutex_t writing; /* for the rest */
	pthread_cond_t has_written;
	uint64_t written;
	struct error write_error;
};

/* Returns false if there is nothing left. */
static bool fill(struct worker *worker, uint64_t *turn)
{
	struct run *run = worker->run;
	struct error error;
	int result;
	GUARD(&run->filling);

	if (run->has_ended)
		return false;

	buffer_truncate(&worker->batch, 0);
	result = run->pipeline->fill(run->pipeline->context, &worker->batch, &error);
	if (result < 0)
		run->fill_error = error;
	if (result <= 0)
		run->has_ended = true;
	*turn = run->filled++;
	return true;
}

static void write_in_turn(const struct worker *worker, uint64_t turn)
{
	struct run *run = worker->run;
	const struct buffer *text = &worker->converted;
	GUARD(&run->writing);

	while (run->written != turn)
		pthread_cond_wait(&run->has_written, &run->writing);

	if (!error_is_set(&run->write_error) && (text->failed || worker->batch.failed))
		error_no_memory(&run->write_error);
	if (!error_is_set(&run->write_error) &&
	    fwrite(buffer_text(text), 1, text->size, run->pipeline->out) < text->size)
		error_errno(&run->write_error, "cannot write %s", run->pipeline->name);
	if (error_is_set(&run->write_error))
		run->has_ended = true;

	run->written++;
	pthread_cond_broadcast(&run->has_written);
}

static bool work_once(struct worker *worker)
{
	const struct pipeline *pipeline = worker->run->pipeline;
	uint64_t turn;

	if (!fill(worker, &turn))
		return false;

	buffer_truncate(&worker->converted, 0);
	if (!worker->batch.failed)
		pipeline->convert(pipeline->context, (size_t)(worker - worker->run->workers),
				  &worker->batch, &worker->converted);
	write_in_turn(worker, turn);
	return true;
}

static void *work(void *worker)
{
	while (work_once(worker))
		continue;
	return NULL;
}

int pipeline_run(const struct pipeline *pipeline, struct error *error)
{
	struct run run = { pipeline, .filling = PTHREAD_MUTEX_INITIALIZER,
			   .writing = PTHREAD_MUTEX_INITIALIZER,
			   .has_written = PTHREAD_COND_INITIALIZER };
	size_t wanted = MIN(scheduling_count_cpus(), PIPELINE_WORKERS), count = 1;

	for (size_t i = 0; i < PIPELINE_WORKERS; i++)
		run.workers[i].run = &run;

	/* An output of one batch is not worth a thread. */
	work_once(&run.workers[0]);
	while (!run.has_ended && count < wanted &&
	       thread_start(&run.workers[count].thread, "flyrec-render", work, &run.workers[count],
			    IGNORE_ERROR) == 0)
		count++;
	work(&run.workers[0]);

	for (size_t i = 0; i < count; i++) {
		if (i)
			pthread_join(run.workers[i].thread, NULL);
		buffer_clear(&run.workers[i].batch);
		buffer_clear(&run.workers[i].converted);
	}

	/* The other threads block the signal that ends `flyrec report | head`. */
	if (run.write_error.code == EPIPE)
		raise(SIGPIPE);
	if (!error_is_set(&run.fill_error) && !error_is_set(&run.write_error))
		return 0;
	*error = error_is_set(&run.fill_error) ? run.fill_error : run.write_error;
	return -1;
}
