/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/counters.h"

#include "base/text.h"
#include "base/thread.h"
#include "capture/capture.h"

#define RATE_WINDOW_MS 1000

int counters_init(struct counters *counters, const struct rings *rings, struct progress *progress,
		  struct coverage_log *coverage, struct error *error)
{
	*counters = (struct counters){
		.rings = rings,
		.progress = progress,
		.coverage = coverage,
		.per_ring = calloc(rings->count, sizeof(*counters->per_ring)),
		.window_start = monotonic_ms(),
	};
	if (!counters->per_ring)
		return error_no_memory(error);

	for (uint32_t index = 0; index < rings->count; index++) {
		struct ring_stats *before = &counters->per_ring[index].latest;

		/* Events read before the session are not counted; events lost before it are. */
		if (ring_get_stats(&rings->all[index], before) < 0)
			return error_errno(error, RING_UNREADABLE);
		before->lost = 0;
		if (!rings->all[index].shared)
			counters->per_ring[index].tally.read = before->read;
	}

	return 0;
}

void counters_clear(struct counters *counters)
{
	free(counters->per_ring);
}

void counters_resume(struct counters *counters, uint32_t index, struct ring_position position,
		     struct cpu_counts earlier)
{
	counters->per_ring[index] = (struct ring_counts){
		.latest = { .read = position.kernel_read, .lost = position.kernel_lost },
		.tally = { .read = position.read, .lost = position.lost },
		.bytes = position.bytes,
		.sampled_bytes = position.bytes,
		.earlier = earlier,
	};
	counters->file_bytes += position.bytes - earlier.bytes;
	counters->lost_told += position.lost;
}

struct ring_position counters_locate(const struct counters *counters, uint32_t index)
{
	const struct ring_counts *counts = &counters->per_ring[index];

	return (struct ring_position){ counts->tally.read,  counts->tally.lost,
				       counts->bytes,	    counts->latest.read,
				       counts->latest.lost, counts->latest.waiting };
}

void counters_add_pages(struct counters *counters, uint32_t index, size_t size)
{
	counters->per_ring[index].bytes += size;
	counters->window_bytes += size;
	counters->file_bytes += size;
}

/* The monitor may find it later, or never, and a crash can make this checkpoint a file's last. */
static void add_erased_hole(const struct counters *counters, const struct ring_stats *stats)
{
	coverage_log_add_hole(counters->coverage,
			      (struct hole){ BEFORE_THE_FILE, stats->now_at_most, EVERY_STREAM,
					     HOLE_ERASED, UNCOUNTED });
}

static int sample_ring(struct counters *counters, uint32_t index, struct error *error)
{
	const struct ring *ring = &counters->rings->all[index];
	struct ring_counts *counts = &counters->per_ring[index];
	struct ring_stats stats;

	if (ring_get_stats(ring, &stats) < 0)
		return error_errno(error, RING_UNREADABLE);

	if (stats.read < counts->latest.read || stats.lost < counts->latest.lost) {
		if (!ring->erased_when_read) {
			capture_report_erasure(counters->progress);
			add_erased_hole(counters, &stats);
		}
		counts->latest.read = counts->latest.lost = 0;
	}

	if (stats.read > counts->latest.read && counts->bytes == counts->sampled_bytes) {
		capture_report_other_reader(counters->progress);
		add_erased_hole(counters, &stats);
	}

	counts->sampled_bytes = counts->bytes;
	counts->tally.read += stats.read - counts->latest.read;
	counts->tally.lost += stats.lost - counts->latest.lost;
	counts->tally.waiting = ring->shared ? 0 : stats.waiting;
	counts->tally.time = stats.now_at_most;
	text_format(counts->tally.text, sizeof(counts->tally.text), "%s", stats.text);
	counts->latest = stats;
	return 0;
}

/* What compression saves is spread evenly over the CPUs. */
static uint64_t share_on_disk(const struct counters *counters, uint64_t bytes)
{
	if (counters->file_bytes_on_disk == counters->file_bytes || !counters->file_bytes)
		return bytes;
	return (uint64_t)((double)bytes * (double)counters->file_bytes_on_disk /
			  (double)counters->file_bytes);
}

static struct cpu_counts count_in_file(void *context, uint32_t index)
{
	const struct counters *counters = context;
	const struct ring_counts *counts = &counters->per_ring[index];

	return (struct cpu_counts){ share_on_disk(counters, counts->bytes - counts->earlier.bytes),
				    counts->tally.read - counts->earlier.events,
				    counts->tally.lost - counts->earlier.lost,
				    ring_fill_percent(&counters->rings->all[index],
						      &counts->latest) };
}

int counters_sample(struct counters *counters, struct error *error)
{
	struct notice notice = { .kind = NOTICE_LOST };
	struct cpu_counts drained = { 0 };
	uint64_t now = monotonic_ms();
	int result = 0;

	for (uint32_t index = 0; index < counters->rings->count; index++) {
		result |= sample_ring(counters, index, error);
		drained.bytes += counters->per_ring[index].bytes;
		drained.events += counters->per_ring[index].tally.read;
		drained.lost += counters->per_ring[index].tally.lost;
	}

	if (now >= counters->window_start + RATE_WINDOW_MS) {
		counters->rate = counters->window_bytes * 1000 / (now - counters->window_start);
		counters->window_start = now;
		counters->window_bytes = 0;
		notice.lost = drained.lost - counters->lost_told;
		counters->lost_told = drained.lost;
	}

	progress_set_counts(counters->progress, counters->rings->count, count_in_file, counters);
	PROGRESS_SET(counters->progress, drained, drained);
	PROGRESS_SET(counters->progress, rate, counters->rate);
	if (notice.lost)
		progress_post(counters->progress, &notice);
	return result;
}

void counters_begin_file(struct counters *counters)
{
	for (uint32_t index = 0; index < counters->rings->count; index++) {
		struct ring_counts *counts = &counters->per_ring[index];

		counts->earlier = (struct cpu_counts){ counts->bytes, counts->tally.read,
						       counts->tally.lost, 0 };
	}

	counters->file_bytes = 0;
}
