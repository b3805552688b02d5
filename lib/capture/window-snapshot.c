/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The snapshots of a window, and how far back the next one would reach. */
#include "base/text.h"
#include "capture/window-private.h"

static int hold_pieces(struct snapshot *snapshot, uint32_t index, const struct ring_window *kept)
{
	return snapshot_hold(snapshot, index, kept->bundles, kept->bundle_count, kept->pages,
			     kept->count);
}

static int find_stream(struct window *window, uint32_t index, struct snapshot_extent extent,
		       struct snapshot *snapshot)
{
	const struct page_label wanted = { extent.first, extent.last, .ring = index };
	struct ring_window found = { .most_pages = window->per_ring[index].most_pages };
	struct tally *tally = &snapshot->counts->tallies[index];
	int result;

	if (extent.first)
		window_find_pieces(window, &found, wanted, 2 * found.most_pages);
	if (extent.first && (!found.count || window_span(&found).first > extent.first))
		snapshot->counts->pages_dropped = true;

	*tally = (struct tally){ .lost = extent.lost, .wrapped = extent.wrapped };
	text_format(tally->text, sizeof(tally->text), "%s", window->per_ring[index].seen.text);
	result = hold_pieces(snapshot, index, &found);
	window_keep_newest(&found, 0);
	free((void *)found.pages);
	free((void *)found.bundles);
	return result;
}

struct snapshot *window_find_snapshot(struct window *window, const struct snapshot_extent *extents)
{
	struct snapshot *snapshot = snapshot_new(window->rings->count, &window->layout);

	for (uint32_t index = 0; snapshot && index < window->rings->count; index++) {
		if (find_stream(window, index, extents[index], snapshot) < 0) {
			snapshot_free(snapshot);
			return NULL;
		}
	}
	return snapshot;
}

static int share_ring(const struct window *window, uint32_t index, bool temporary,
		      struct snapshot *snapshot)
{
	struct ring_window *kept = &window->per_ring[index];
	struct tally *tally = &snapshot->counts->tallies[index];
	uint64_t refused = kept->stats.lost - kept->stats.overwritten;

	tally->wrapped = kept->has_aged;
	tally->lost = subtract_or_zero(refused, kept->refused) + kept->crowded_out;
	snapshot->crowded_out += kept->crowded_out;
	if (!temporary) {
		kept->refused = refused;
		kept->crowded_out = 0;
	}
	text_format(tally->text, sizeof(tally->text), "%s", kept->stats.text);
	return hold_pieces(snapshot, index, kept);
}

/* How far back a dump would reach on this CPU, or UINT64_MAX if to the session's start. */
static uint64_t reach_us(const struct window *window, const struct ring_window *kept,
			 const struct ring_stats *stats)
{
	size_t excess = (size_t)subtract_or_zero(
		kept->count + stats->waiting_bytes / window->layout.size, kept->ringful);

	if (window->history.size)
		excess = 0;
	else if (stats->overwritten > kept->stats.overwritten || (excess && excess >= kept->count))
		return subtract_or_zero(stats->now_us, stats->oldest_us);
	if (!kept->count || (!excess && !kept->has_aged))
		return UINT64_MAX;

	return subtract_or_zero(stats->now_us, window_time_of_piece(window, kept, excess) / 1000);
}

/* By monotonic_ms(), or 0 if the window reaches back to the start or its clock does not tell. */
static uint64_t time_of_reach(uint64_t reach, bool timed)
{
	return timed && reach != UINT64_MAX ? subtract_or_zero(monotonic_ms(), reach / 1000 + 1) :
					      0;
}

static uint64_t find_beginning(const struct window *window)
{
	uint64_t reach = UINT64_MAX;
	bool timed = false;

	for (uint32_t index = 0; index < window->rings->count; index++) {
		struct ring_stats stats;

		ring_get_stats(&window->rings->all[index], &stats);
		stats.overwritten = stats.waiting_bytes = 0;
		reach = MIN(reach, reach_us(window, &window->per_ring[index], &stats));
		timed |= stats.now_us > 0;
	}

	return time_of_reach(reach, timed);
}

struct snapshot *window_snapshot(struct window *window, bool temporary)
{
	uint32_t count = window->rings->count;
	struct snapshot *snapshot = snapshot_new(count, &window->layout);
	int result = 0;

	if (!snapshot)
		return NULL;

	pthread_mutex_lock(&window->lock);
	snapshot->now_us = rings_read_clock(window->rings).now_us;
	window_read_locked(window);
	for (uint32_t index = 0; index < count; index++)
		result |= share_ring(window, index, temporary, snapshot);
	snapshot->begins_at = find_beginning(window);
	snapshot->counts->pages_dropped = window->incomplete;
	window->incomplete &= temporary;
	pthread_mutex_unlock(&window->lock);

	if (result == 0)
		return snapshot;
	snapshot_free(snapshot);
	return NULL;
}

struct measurement {
	const struct window *window;
	uint64_t reach;
	uint64_t memory;
	bool timed;
};

static struct cpu_counts measure_ring(void *context, uint32_t index)
{
	struct measurement *all = context;
	const struct ring *ring = &all->window->rings->all[index];
	struct ring_stats stats;

	ring_get_stats(ring, &stats);
	all->reach = MIN(all->reach, reach_us(all->window, &all->window->per_ring[index], &stats));
	all->timed |= stats.now_us > 0;
	all->memory += ring->was_online || stats.waiting ? ring->size : 0;
	return (struct cpu_counts){ .events = stats.waiting,
				    .fill_percent = ring_fill_percent(ring, &stats) };
}

void window_measure(struct window *window, struct progress *progress)
{
	struct measurement all = { window, UINT64_MAX, account_used(window->account), false };
	struct status *status;

	if (pthread_mutex_trylock(&window->lock) != 0)
		return;

	progress_set_counts(progress, window->rings->count, measure_ring, &all);
	status = progress_lock(progress);
	status->window_memory = all.memory;
	if (all.reach == UINT64_MAX)
		status->window_ms = monotonic_ms() - status->started_at;
	else
		status->window_ms = all.timed ? all.reach / 1000 : WINDOW_UNKNOWN;
	status->history_memory = window->history.size ? history_memory(window) : 0;
	status->history_is_short =
		window->history.has_been_full && all.reach < window->history.time_ns / 1000;
	progress_unlock(progress);
	progress_begin_file(progress, time_of_reach(all.reach, all.timed));
	pthread_mutex_unlock(&window->lock);
}
