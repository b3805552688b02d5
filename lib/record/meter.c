/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/meter.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/thread.h"
#include "record/news.h"

#define RATE_WINDOW_MS 1000

int meter_init(struct meter *meter, const struct rings *rings, struct progress *progress,
	       struct error *error)
{
	*meter = (struct meter){
		.rings = rings,
		.progress = progress,
		.lanes = calloc(rings->count, sizeof(*meter->lanes)),
		.window_start = monotonic_ms(),
	};
	if (!meter->lanes)
		return error_no_memory(error);

	for (uint32_t index = 0; index < rings->count; index++) {
		struct ring_stats *before = &meter->lanes[index].latest;

		/* What others have read is not the session's; what nobody could is lost. */
		if (ring_get_stats(&rings->all[index], before) < 0)
			return error_errno(error, RING_UNREADABLE);
		before->lost = 0;
		if (!rings->all[index].shared)
			meter->lanes[index].tally.read = before->read;
	}

	return 0;
}

void meter_clear(struct meter *meter)
{
	free(meter->lanes);
	meter->lanes = NULL;
}

void meter_add_pages(struct meter *meter, uint32_t index, size_t size)
{
	meter->lanes[index].bytes += size;
	meter->window_bytes += size;
	meter->file_bytes += size;
}

void meter_report_erasure(struct progress *progress)
{
	progress_lose_count(progress);
	progress_warn(progress,
		      "something erased the ring during the recording, as the kernel does when a "
		      "recorded event's module is unloaded; what it held is not counted");
}

void meter_report_other_reader(struct progress *progress)
{
	progress_lose_count(progress);
	progress_warn(progress,
		      "something else has read events from the ring, so they are missing");
}

static int sample_ring(struct meter *meter, uint32_t index, struct error *error)
{
	const struct ring *ring = &meter->rings->all[index];
	struct meter_lane *lane = &meter->lanes[index];
	struct ring_stats stats;

	if (ring_get_stats(ring, &stats) < 0)
		return error_errno(error, RING_UNREADABLE);

	if (stats.read < lane->latest.read || stats.lost < lane->latest.lost) {
		if (!ring->erased_when_read)
			meter_report_erasure(meter->progress);
		lane->latest.read = lane->latest.lost = 0;
	}

	if (stats.read > lane->latest.read && lane->bytes == lane->sampled_bytes)
		meter_report_other_reader(meter->progress);

	lane->sampled_bytes = lane->bytes;
	lane->tally.read += stats.read - lane->latest.read;
	lane->tally.lost += stats.lost - lane->latest.lost;
	lane->tally.waiting = ring->shared ? 0 : stats.waiting;
	text_format(lane->tally.text, sizeof(lane->tally.text), "%s", stats.text);
	lane->latest = stats;
	return 0;
}

static void report_lanes(const struct meter *meter, struct report *report)
{
	memset(report->cpus, 0, report->cpu_count * sizeof(*report->cpus));
	report->drained = (struct report_cpu){ 0 };

	for (uint32_t index = 0; index < meter->rings->count; index++) {
		const struct meter_lane *lane = &meter->lanes[index];
		struct report_cpu *cpu = &report->cpus[index % report->cpu_count];
		uint32_t fill = ring_fill_percent(&meter->rings->all[index], &lane->latest);

		cpu->bytes += lane->bytes - lane->earlier.bytes;
		cpu->events += lane->tally.read - lane->earlier.events;
		cpu->lost += lane->tally.lost - lane->earlier.lost;
		cpu->fill_percent = MAX(cpu->fill_percent, fill);
		report->drained.bytes += lane->bytes;
		report->drained.events += lane->tally.read;
		report->drained.lost += lane->tally.lost;
	}
}

int meter_sample(struct meter *meter, struct error *error)
{
	uint64_t now = monotonic_ms(), newly_lost = 0;
	struct report *report;
	int result = 0;

	for (uint32_t index = 0; index < meter->rings->count; index++)
		result |= sample_ring(meter, index, error);

	report = progress_hold(meter->progress);
	report_lanes(meter, report);
	if (now >= meter->window_start + RATE_WINDOW_MS) {
		report->rate = meter->window_bytes * 1000 / (now - meter->window_start);
		meter->window_start = now;
		meter->window_bytes = 0;
		newly_lost = report->drained.lost - meter->lost_told;
		meter->lost_told = report->drained.lost;
	}
	progress_release(meter->progress);

	if (newly_lost)
		news_post(meter->progress, &(struct news){ .kind = NEWS_LOST, .lost = newly_lost });
	return result;
}

void meter_begin_file(struct meter *meter)
{
	for (uint32_t index = 0; index < meter->rings->count; index++) {
		struct meter_lane *lane = &meter->lanes[index];

		lane->earlier =
			(struct report_cpu){ lane->bytes, lane->tally.read, lane->tally.lost, 0 };
	}

	meter->file_bytes = 0;
}
