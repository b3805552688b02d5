/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/counters.h"

#include "base/text.h"
#include "base/thread.h"
#include "capture/source.h"

#define RATE_WINDOW_MS 1000

int counters_init(struct counters *counters, const struct rings *rings, struct progress *progress,
		  struct error *error)
{
	*counters = (struct counters){
		.rings = rings,
		.progress = progress,
		.lanes = calloc(rings->count, sizeof(*counters->lanes)),
		.window_start = monotonic_ms(),
	};
	if (!counters->lanes)
		return error_no_memory(error);

	for (uint32_t index = 0; index < rings->count; index++) {
		struct ring_stats *before = &counters->lanes[index].latest;

		/* What others have read is not the session's; what nobody could is lost. */
		if (ring_get_stats(&rings->all[index], before) < 0)
			return error_errno(error, RING_UNREADABLE);
		before->lost = 0;
		if (!rings->all[index].shared)
			counters->lanes[index].tally.read = before->read;
	}

	return 0;
}

void counters_clear(struct counters *counters)
{
	free(counters->lanes);
}

void counters_add_pages(struct counters *counters, uint32_t index, size_t size)
{
	counters->lanes[index].bytes += size;
	counters->window_bytes += size;
	counters->file_bytes += size;
}

static int sample_ring(struct counters *counters, uint32_t index, struct error *error)
{
	const struct ring *ring = &counters->rings->all[index];
	struct ring_counts *lane = &counters->lanes[index];
	struct ring_stats stats;

	if (ring_get_stats(ring, &stats) < 0)
		return error_errno(error, RING_UNREADABLE);

	if (stats.read < lane->latest.read || stats.lost < lane->latest.lost) {
		if (!ring->erased_when_read)
			source_report_erasure(counters->progress);
		lane->latest.read = lane->latest.lost = 0;
	}

	if (stats.read > lane->latest.read && lane->bytes == lane->sampled_bytes)
		source_report_other_reader(counters->progress);

	lane->sampled_bytes = lane->bytes;
	lane->tally.read += stats.read - lane->latest.read;
	lane->tally.lost += stats.lost - lane->latest.lost;
	lane->tally.waiting = ring->shared ? 0 : stats.waiting;
	text_format(lane->tally.text, sizeof(lane->tally.text), "%s", stats.text);
	lane->latest = stats;
	return 0;
}

static struct cpu_counts count_in_file(void *context, uint32_t index)
{
	const struct counters *counters = context;
	const struct ring_counts *lane = &counters->lanes[index];

	return (struct cpu_counts){
		lane->bytes - lane->earlier.bytes, lane->tally.read - lane->earlier.events,
		lane->tally.lost - lane->earlier.lost,
		ring_fill_percent(&counters->rings->all[index], &lane->latest)
	};
}

int counters_sample(struct counters *counters, struct error *error)
{
	struct notice notice = { .kind = NOTICE_LOST };
	struct cpu_counts drained = { 0 };
	uint64_t now = monotonic_ms();
	int result = 0;

	for (uint32_t index = 0; index < counters->rings->count; index++) {
		result |= sample_ring(counters, index, error);
		drained.bytes += counters->lanes[index].bytes;
		drained.events += counters->lanes[index].tally.read;
		drained.lost += counters->lanes[index].tally.lost;
	}

	if (now >= counters->window_start + RATE_WINDOW_MS) {
		counters->rate = counters->window_bytes * 1000 / (now - counters->window_start);
		counters->window_start = now;
		counters->window_bytes = 0;
		notice.lost = drained.lost - counters->lost_told;
		counters->lost_told = drained.lost;
	}

	progress_set_counts(counters->progress, counters->rings->count, count_in_file, counters);
	progress_set_drained(counters->progress, drained, counters->rate);
	if (notice.lost)
		progress_post(counters->progress, &notice);
	return result;
}

void counters_begin_file(struct counters *counters)
{
	for (uint32_t index = 0; index < counters->rings->count; index++) {
		struct ring_counts *lane = &counters->lanes[index];

		lane->earlier =
			(struct cpu_counts){ lane->bytes, lane->tally.read, lane->tally.lost, 0 };
	}

	counters->file_bytes = 0;
}
