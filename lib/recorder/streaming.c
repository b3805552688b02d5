/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "recorder/streaming.h"

#include <inttypes.h>

#include "base/scheduling.h"
#include "capture/drain.h"
#include "output/file-sink.h"
#include "output/pump.h"

struct streaming {
	const struct mode_setup *setup;
	struct sink *sink;
	struct queue *queue;
	struct pump *pump;
	struct drain *drain;
	struct buffer latency_text;
	const struct part *recovered;
	uint64_t lost_before; /* events that the recovered file had counted as lost */
};

struct streaming *streaming_open(const struct mode_setup *setup, struct part *recovered,
				 struct error *error)
{
	const struct file_sink_setup output = {
		.series = setup->series,
		.source = setup->source,
		.monitor = setup->monitor,
		.progress = setup->progress,
		.rotate_size = setup->settings->rotate_size,
		.starts_late = settings_action(setup->settings) == ACTION_START ||
			       setup->source->holdings->latency,
	};
	struct sink *sink = file_sink_new(&output, recovered, error);
	struct streaming *streaming = NULL;

	if (!sink)
		return NULL;
	if (sink->ops->metadata(sink, setup->metadata, error) == 0)
		streaming = alloc_zeroed(sizeof(*streaming), error);
	if (!streaming) {
		sink->ops->close(sink, NULL);
		return NULL;
	}

	*streaming = (struct streaming){
		.setup = setup,
		.sink = sink,
		.recovered = recovered,
		.lost_before = recovered ? part_count_lost(recovered) : 0,
	};
	return streaming;
}

/* Pages get a quarter of --rotate-size at least. A region must never fill up. 0 is no limit. */
static uint64_t page_bytes_of_a_file(const struct streaming *streaming)
{
	const struct settings *settings = streaming->setup->settings;
	uint64_t capacity = streaming->sink->capacity;
	uint64_t most = settings->max_size || !capacity ? UINT64_MAX : capacity / 4 * 3;
	uint64_t limit = settings->rotate_size, header;

	if (!limit)
		return settings->rotate_time_ms && !settings->max_size ? most : 0;

	header = metadata_expected_size(streaming->setup->metadata, limit, settings->tgids);
	return MIN(MAX(subtract_or_zero(limit, header), limit / 4), most);
}

static int start_threads(struct streaming *streaming, struct error *error)
{
	const struct mode_setup *setup = streaming->setup;
	const struct settings *settings = setup->settings;
	bool urgent = settings->priority == PRIORITY_DEFAULT && !settings->poll_interval_us;
	struct page_layout layout = metadata_layout(setup->metadata);
	uint64_t rotate_size = page_bytes_of_a_file(streaming);

	account_commit(setup->account, source_memory(setup->source) + settings->queue_size, 0);
	streaming->queue = queue_new(settings->queue_size, layout.size, error);
	if (!streaming->queue)
		return -1;

	streaming->pump =
		pump_start(&(struct pump_setup){ streaming->queue, streaming->sink, setup->metadata,
						 setup->progress, setup->owner, urgent },
			   error);
	if (!streaming->pump)
		return -1;

	streaming->drain = drain_start(
		&(struct drain_setup){
			.rings = &setup->source->rings,
			.tasks = setup->source->tasks,
			.layout = layout,
			.poll_interval_us = (uint64_t)settings->poll_interval_us,
			.sync_interval_ms = settings->sync_interval_ms,
			.urgent = urgent,
			.rotate_size = rotate_size,
			.rotate_slack = rotate_size / 12,
			.rotate_time_ms = settings->rotate_time_ms,
			.queue = streaming->queue,
			.progress = setup->progress,
		},
		error);
	return streaming->drain ? 0 : -1;
}

/* The new threads inherit the priority. This thread's own slow work must not have it. */
int streaming_start(struct streaming *streaming, struct error *error)
{
	int64_t priority = MAX(streaming->setup->settings->priority, 0);
	int result;

	if (streaming->setup->source->holdings->latency)
		return 0;
	if (priority && scheduling_set_priority(priority, error) < 0)
		return -1;

	result = start_threads(streaming, error);
	if (priority)
		scheduling_set_priority(0, IGNORE_ERROR);
	return result;
}

bool streaming_is_started(const struct streaming *streaming)
{
	return streaming->drain != NULL;
}

void streaming_rotate(struct streaming *streaming, const struct file_order *order)
{
	if (streaming->drain)
		drain_rotate(streaming->drain, order);
}

bool streaming_is_rotating(struct streaming *streaming)
{
	return streaming->drain && drain_is_rotating(streaming->drain);
}

void streaming_refresh(struct streaming *streaming)
{
	const struct settings *settings = streaming->setup->settings;
	bool runs_for_long =
		settings_rotates(settings) || settings->unattended || settings->persist;

	if (!streaming->drain)
		return;

	drain_set_rotate_size(streaming->drain, page_bytes_of_a_file(streaming));
	if (runs_for_long && atomic_exchange(&streaming->sink->wants_rotation, false))
		drain_rotate(streaming->drain, &(struct file_order){ .reason = END_ROTATE });
}

static void stop_threads(struct streaming *streaming)
{
	drain_stop(streaming->drain);
	pump_stop(streaming->pump);
	queue_free(streaming->queue);
	streaming->drain = NULL;
	streaming->pump = NULL;
	streaming->queue = NULL;
}

void streaming_drain(struct streaming *streaming)
{
	const struct mode_setup *setup = streaming->setup;
	bool live = !streaming->recovered || part_is_live(streaming->recovered);
	bool latency = live && setup->source->holdings->latency && setup->source->buffer_count;
	struct error error;

	/* Refresh before the drain stops: an erased ring changes the last checkpoint's counts. */
	if (latency || streaming->drain) {
		metadata_refresh(setup->metadata, true);
		source_complete_names(setup->source);
	}
	if (latency &&
	    instance_read(setup->source->buffers[0], "trace", &streaming->latency_text, &error) < 0)
		progress_fail(setup->progress, &error);
	stop_threads(streaming);

	if (streaming->recovered && part_count_lost(streaming->recovered) > streaming->lost_before)
		progress_warn(setup->progress,
			      "the trace has a gap of %" PRIu64 " events where the daemon died",
			      part_count_lost(streaming->recovered) - streaming->lost_before);
}

bool streaming_close(struct streaming *streaming, const char *trigger)
{
	struct sink_end end = { trigger, &streaming->latency_text };
	bool complete;

	stop_threads(streaming);
	complete = streaming->sink->ops->close(streaming->sink, trigger ? &end : NULL);
	buffer_clear(&streaming->latency_text);
	free(streaming);
	return complete;
}
