/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "output/pump.h"

#include "base/scheduling.h"
#include "base/thread.h"

struct pump {
	struct pump_setup setup;
	pthread_t thread;
	bool stopped; /* pages are being thrown away */
};

static void check(struct pump *pump, int result, const struct error *error)
{
	if (result < 0) {
		progress_fail(pump->setup.progress, error);
		pump->stopped = true;
	}
}

/* Returns the bytes that the sink has taken. */
static size_t send_pages(struct pump *pump, struct pages pages)
{
	struct sink *sink = pump->setup.sink;
	size_t offered = pages.size;
	struct error error;

	while (pages.size && !pump->stopped) {
		ssize_t taken = sink->ops->pages(sink, &pages, &error);

		if (taken == 0)
			progress_end(pump->setup.progress, END_MAX_SIZE, NULL);
		pump->stopped = taken <= 0;
		check(pump, taken < 0 ? -1 : 0, &error);
		if (pump->stopped)
			break;

		if (pages.bytes)
			pages.bytes += taken;
		pages.size -= (size_t)taken;
		pages.begins_batch = false;
	}

	return offered - pages.size;
}

static void send_checkpoint(struct pump *pump, struct checkpoint *checkpoint)
{
	CLEANUP(buffer_clear) struct buffer coverage = { 0 }, options = { 0 };
	CLEANUP(wall_clock_clear) struct wall_clock wall_clock = { 0 };
	struct sink *sink = pump->setup.sink;
	struct error error;

	time_of_day_get(metadata_time_of_day(pump->setup.metadata), false, &wall_clock);
	checkpoint->wall_clock = &wall_clock;
	metadata_encode_coverage(pump->setup.metadata, &coverage);
	metadata_encode_options(pump->setup.metadata, &options);
	checkpoint->coverage = &coverage;
	checkpoint->other_options = &options;
	checkpoint->pages_dropped |= pump->stopped;
	check(pump, sink->ops->checkpoint(sink, checkpoint, &error), &error);
	if (checkpoint->order.reason && !pump->stopped)
		check(pump, sink->ops->rotate(sink, checkpoint, &error), &error);
	checkpoint->coverage = checkpoint->other_options = NULL;
	checkpoint->wall_clock = NULL;
}

static void send_batch(struct pump *pump, struct batch *batch)
{
	unsigned int backlog = queue_backlog_percent(pump->setup.queue);
	int64_t saved = pump->setup.sink->saved;

	for (size_t i = 0, at = 0; i < batch->run_count; at += batch->runs[i++].size) {
		const struct pages pages = {
			.stream = batch->runs[i].stream,
			.size = batch->runs[i].size,
			.pipe_fd = batch->read_fd,
			.bytes = batch->bytes ? batch->bytes + at : NULL,
			.begins_batch = i == 0,
			.checkpoint_follows = batch->checkpoint,
			.backlog_percent = backlog,
		};

		batch->size -= send_pages(pump, pages);
	}

	queue_note_written(pump->setup.queue, batch, pump->setup.sink->saved - saved);
	if (batch->checkpoint) {
		batch->checkpoint->backlog_percent = backlog;
		send_checkpoint(pump, batch->checkpoint);
	}
}

static void *run(void *argument)
{
	struct pump *pump = argument;
	struct sink *sink = pump->setup.sink;
	struct batch *batch;
	struct error error;

	if (pump->setup.urgent)
		scheduling_hurry();
	check(pump, credentials_assume(pump->setup.owner, &error), &error);
	if (pump->stopped)
		progress_lose_count(pump->setup.progress);
	else
		check(pump, sink->ops->start(sink, &error), &error);

	while ((batch = queue_take_full(pump->setup.queue))) {
		send_batch(pump, batch);
		queue_recycle(pump->setup.queue, batch);
	}
	return NULL;
}

struct pump *pump_start(const struct pump_setup *setup, struct error *error)
{
	struct pump *pump = alloc_zeroed(sizeof(*pump), error);

	if (!pump)
		return NULL;

	pump->setup = *setup;
	if (thread_start(&pump->thread, "flyrec-writer", run, pump, error) == 0)
		return pump;

	free(pump);
	return NULL;
}

void pump_stop(struct pump *pump)
{
	if (!pump)
		return;

	queue_close(pump->setup.queue);
	pthread_join(pump->thread, NULL);
	free(pump);
}
