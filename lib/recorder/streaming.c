/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "recorder/streaming.h"

#include <inttypes.h>

#include "base/scheduling.h"
#include "capture/drain.h"
#include "output/file-sink.h"
#include "output/pump.h"
#include "recorder/resume-store.h"
#include "stream/send-sink.h"

struct streaming {
	struct recorder *recorder;
	struct sink *sink;
	struct queue *queue;
	struct pump *pump;
	struct drain *drain;
	struct buffer latency_text;
	const struct part *recovered;
	uint64_t lost_before; /* events that the recovered file had counted as lost */

	/* For the drain of a resumed session; else NULL. */
	struct ring_position *positions;
	struct cpu_counts *in_earlier_files;
};

static void free_streaming(struct streaming *streaming)
{
	buffer_clear(&streaming->latency_text);
	free(streaming->positions);
	free(streaming->in_earlier_files);
	free(streaming);
}

/* After a crash: the events that have left the ring and are not in the file. */
static uint64_t count_died_in_queue(const struct ring *ring, const struct ring_stats *stats,
				    const struct cpustat *in_file)
{
	return ring->shared ? 0 : subtract_or_zero(stats->read, in_file->earlier + in_file->events);
}

static bool has_same_rings(const struct capture *capture, const struct part *part)
{
	return part_is_live(part) && capture->rings.count == part_header(part)->stream_count;
}

static void note_died_in_queue(const struct capture *capture, const struct part *part)
{
	struct ring_stats stats;
	uint64_t count = 0;

	for (uint32_t index = 0; index < capture->rings.count; index++)
		if (ring_get_stats(&capture->rings.all[index], &stats) == 0)
			count += count_died_in_queue(&capture->rings.all[index], &stats,
						     part_stream_counts(part, index));
	PROGRESS_SET(capture->progress, died_in_queue, count);
}

static void add_crash_holes(const struct capture *capture, const struct part *part, bool was_reset)
{
	for (uint32_t index = 0; index < capture->rings.count; index++) {
		struct ring *ring = &capture->rings.all[index];
		struct ring_stats stats;
		struct hole hole;

		ring_get_stats(ring, &stats);
		ring->follows_crash = part_find_crash_hole(
			part, index,
			&(struct tally){ stats.read, stats.lost, .time = stats.now_at_most },
			was_reset, &hole);
		if (!ring->follows_crash)
			continue;
		ring->died = hole.events == UNCOUNTED ? 0 : hole.events;
		coverage_log_add_hole(capture->coverage, hole);
	}
}

static struct sink *open_sink(const struct streaming *streaming, struct part *part,
			      struct error *error)
{
	struct recorder *recorder = streaming->recorder;
	const struct file_sink_setup files = {
		.output = recorder->output,
		.metadata = recorder->metadata,
		.capture = &recorder->capture,
		.monitor = recorder->monitor,
		.rotate_size = recorder->settings->rotate_size,
		.starts_late = settings_action(recorder->settings) == ACTION_START ||
			       recorder->capture.holdings->latency,
		.resumes = part && !streaming->recovered,
	};

	if (recorder->sender)
		return send_sink_new(recorder->sender, recorder->output, &recorder->capture,
				     recorder->monitor, streaming->positions, error);
	if (part && !recorder->resume.handed_over && has_same_rings(&recorder->capture, part))
		add_crash_holes(&recorder->capture, part,
				!streaming->recovered && recorder->resume.status.inexact_at);
	return file_sink_new(&files, part, error);
}

/* After a crash. Events that were read and are not in the file died in the queue, and are lost. */
static struct ring_position deduce_position(struct recorder *recorder, uint32_t index,
					    const struct cpustat *in_file)
{
	const struct ring *ring = &recorder->capture.rings.all[index];
	uint64_t written = in_file->earlier + in_file->events, in_queue;
	struct ring_stats stats = { 0 };
	bool erased;

	ring_get_stats(ring, &stats);
	erased = stats.read + stats.lost < written + in_file->lost;
	if (erased && !ring->shared)
		capture_report_erasure(recorder->progress);

	/* A shared ring's counters predate the session, and an earlier fault may reset them. */
	if (ring->shared || recorder->resume.status.inexact_at)
		progress_lose_count(recorder->progress);
	if (ring->shared || erased)
		return (struct ring_position){ written, in_file->lost, in_file->bytes,
					       .kernel_read = stats.read,
					       .kernel_lost = stats.lost };

	in_queue = count_died_in_queue(ring, &stats, in_file);
	return (struct ring_position){ stats.read - in_queue, in_queue, in_file->bytes,
				       .kernel_read = stats.read };
}

/* After a crash, nobody knows which of the ring's counts the receiver has had. */
static struct ring_position guess_position(struct recorder *recorder, uint32_t index)
{
	struct ring_stats stats = { 0 };

	ring_get_stats(&recorder->capture.rings.all[index], &stats);
	progress_lose_count(recorder->progress);
	return (struct ring_position){ stats.read, stats.lost, .kernel_read = stats.read,
				       .kernel_lost = stats.lost };
}

/* Finds where the drain resumes in each ring. A session that sends has no @part. */
static int find_positions(struct streaming *streaming, struct part *part, struct error *error)
{
	struct recorder *recorder = streaming->recorder;
	uint32_t count = recorder->capture.rings.count;
	const struct ring_position *handed = resume_store_positions(recorder);

	if (!count || recorder->resume.phase == PHASE_ARMED)
		return 0;

	streaming->positions = calloc(count, sizeof(*streaming->positions));
	streaming->in_earlier_files = calloc(count, sizeof(*streaming->in_earlier_files));
	if (!streaming->positions || !streaming->in_earlier_files)
		return error_no_memory(error);

	if (part && !handed && has_same_rings(&recorder->capture, part))
		note_died_in_queue(&recorder->capture, part);
	for (uint32_t index = 0; index < count; index++) {
		const struct cpustat *in_file = part ? part_stream_counts(part, index) : NULL;
		struct ring_position *at = &streaming->positions[index];
		struct cpu_counts *earlier = &streaming->in_earlier_files[index];

		if (handed)
			*at = handed[index];
		else
			*at = part ? deduce_position(recorder, index, in_file) :
				     guess_position(recorder, index);

		*earlier = (struct cpu_counts){ at->bytes, at->read, at->lost, 0 };
		if (part) {
			earlier->bytes -= in_file->bytes;
			earlier->events -= in_file->events;
			earlier->lost = in_file->earlier - earlier->events;
			part_set_read(part, index, at->read);
		}
	}
	return 0;
}

int streaming_open(struct recorder *recorder, struct part *part, struct error *error)
{
	struct streaming *streaming = alloc_zeroed(sizeof(*streaming), error);
	bool resumes = lifecycle_state(recorder->lifecycle) == RECORDER_RESUMING;

	if (!streaming) {
		part_free(part);
		return -1;
	}

	streaming->recorder = recorder;
	if (part && !resumes) {
		streaming->recovered = part;
		streaming->lost_before = part_count_lost(part);
		if (has_same_rings(&recorder->capture, part))
			note_died_in_queue(&recorder->capture, part);
	}

	if (!resumes || find_positions(streaming, part, error) == 0)
		streaming->sink = open_sink(streaming, part, error);
	else
		part_free(part);
	if (!streaming->sink) {
		free_streaming(streaming);
		return -1;
	}
	recorder->streaming = streaming;
	return 0;
}

/* Pages get a quarter of --rotate-size at least. A region must never fill up. 0 is no limit. */
static uint64_t page_bytes_of_a_file(const struct streaming *streaming)
{
	const struct settings *settings = streaming->recorder->settings;
	uint64_t capacity = streaming->sink->capacity;
	uint64_t most = settings->max_size || !capacity ? UINT64_MAX : capacity / 4 * 3;
	uint64_t limit = settings->rotate_size, header;

	if (!limit)
		return settings->rotate_time_ms && !settings->max_size ? most : 0;

	header = metadata_expected_size(streaming->recorder->metadata, limit, settings->tgids);
	return MIN(MAX(subtract_or_zero(limit, header), limit / 4), most);
}

/* Large batches save waits for direct writes. For anything else they would only cost memory. */
static struct queue *make_queue(const struct settings *settings, size_t page_size,
				struct error *error)
{
	bool copies = settings_copies(settings);
	bool writes_direct = copies && !settings->storage.compression && !settings_sends(settings);

	return queue_new(settings->queue_size, page_size,
			 writes_direct ? LARGEST_BATCH : SMALLEST_BATCH, copies, error);
}

static int start_threads(struct streaming *streaming, struct error *error)
{
	struct recorder *recorder = streaming->recorder;
	const struct settings *settings = recorder->settings;
	bool urgent = settings->priority == PRIORITY_DEFAULT && !settings->poll_interval_us;
	struct page_layout layout = metadata_layout(recorder->metadata);
	uint64_t rotate_size = page_bytes_of_a_file(streaming);

	account_commit(&recorder->account,
		       capture_memory(&recorder->capture) + settings->queue_size, 0);
	streaming->queue = make_queue(settings, layout.size, error);
	if (!streaming->queue)
		return -1;

	streaming->pump = pump_start(&(struct pump_setup){ streaming->queue, streaming->sink,
							   recorder->metadata, recorder->progress,
							   recorder->setup.owner, urgent },
				     error);
	if (!streaming->pump)
		return -1;

	streaming->drain = drain_start(
		&(struct drain_setup){
			.rings = &recorder->capture.rings,
			.tasks = recorder->capture.tasks,
			.layout = layout,
			.poll_interval_us = (uint64_t)settings->poll_interval_us,
			.sync_interval_ms = settings->sync_interval_ms,
			.urgent = urgent,
			.copies = settings_copies(settings),
			.rotate_size = rotate_size,
			.rotate_slack = rotate_size / 12,
			.rotate_time_ms = settings->rotate_time_ms,
			.queue = streaming->queue,
			.progress = recorder->progress,
			.coverage = recorder->capture.coverage,
			.positions = streaming->positions,
			.in_earlier_files = streaming->in_earlier_files,
			.file_began = recorder->resume.file_began,
		},
		error);
	return streaming->drain ? 0 : -1;
}

/* The new threads inherit the priority. This thread's own slow work must not have it. */
int streaming_start(struct streaming *streaming, struct error *error)
{
	int64_t priority = MAX(streaming->recorder->settings->priority, 0);
	int result;

	if (streaming->recorder->capture.holdings->latency)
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
	const struct settings *settings = streaming->recorder->settings;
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
	struct recorder *recorder = streaming->recorder;
	bool live = !streaming->recovered || part_is_live(streaming->recovered);
	bool latency =
		live && recorder->capture.holdings->latency && recorder->capture.buffer_count;
	struct error error;

	/* Refresh before the drain stops: an erased ring changes the last checkpoint's counts. */
	if (latency || streaming->drain) {
		metadata_refresh(recorder->metadata, REFRESH_TO_COMPLETE);
		capture_complete_names(&recorder->capture);
	}
	if (latency && instance_read(recorder->capture.buffers[0], "trace",
				     &streaming->latency_text, &error) < 0)
		progress_fail(recorder->progress, &error);
	stop_threads(streaming);

	if (streaming->recovered && part_count_lost(streaming->recovered) > streaming->lost_before)
		progress_warn(recorder->progress,
			      "the trace has a gap of %" PRIu64 " events where the daemon died",
			      part_count_lost(streaming->recovered) - streaming->lost_before);
}

int streaming_suspend(struct streaming *streaming, struct ring_position *positions,
		      uint64_t *file_began, struct error *error)
{
	if (streaming->drain)
		*file_began = drain_suspend(streaming->drain, positions);
	streaming->drain = NULL;
	stop_threads(streaming);
	return streaming->sink->wants_rotation ? error_set(error, "its partial file was deleted") :
						 0;
}

static bool close_sink(struct streaming *streaming, const struct sink_end *end)
{
	bool complete;

	stop_threads(streaming);
	complete = streaming->sink->ops->close(streaming->sink, end);
	free_streaming(streaming);
	return complete;
}

void streaming_leave(struct streaming *streaming)
{
	if (streaming)
		close_sink(streaming, &(struct sink_end){ .left_open = true });
}

bool streaming_close(struct streaming *streaming, const struct firing *trigger)
{
	const struct sink_end end = { .trigger = trigger, .text = &streaming->latency_text };

	return close_sink(streaming, trigger ? &end : NULL);
}
