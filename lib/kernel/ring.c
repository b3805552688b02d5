/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/cpus.h"
#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"

/* Bounds on how far a 32-bit kernel's counter advances: a whole ring at once, and then by time. */
#define MOST_EVENTS_IN_A_RING (UINT64_C(1) << 26)
#define MOST_EVENTS_IN_A_MS 50000

enum counter { READ_EVENTS, OVERRUN, COMMIT_OVERRUN, DROPPED_EVENTS, COUNTER_COUNT };

static const char *const counter_labels[COUNTER_COUNT] = {
	[READ_EVENTS] = "read events: ",
	[OVERRUN] = "overrun: ",
	[COMMIT_OVERRUN] = "commit overrun: ",
	[DROPPED_EVENTS] = "dropped events: ",
};

/* Extends the kernel's longs to 64 bits. */
struct ring_counters {
	pthread_mutex_t lock; /* held over the read too, so that samples come in order */
	uint64_t sampled_ms;
	int64_t printed[COUNTER_COUNT];
	uint64_t carried[COUNTER_COUNT];
};

static int open_cpu_file(const struct instance *instance, uint32_t cpu, const char *name)
{
	return instance_open(instance, text_printf("per_cpu/cpu%" PRIu32 "/%s", cpu, name).text,
			     O_RDONLY | O_NONBLOCK);
}

int rings_open(struct rings *rings, const struct instance *instance, struct error *error)
{
	bool splices = !instance_is_persistent(instance);
	struct cpus online;
	struct ring *all;
	uint32_t count;

	if (instance_count_cpus(instance, &count, error) < 0)
		return -1;

	all = reallocarray(rings->all, rings->count + count, sizeof(*all));
	if (!all)
		return error_no_memory(error);

	rings->all = all;
	cpus_read("online", &online);
	for (uint32_t cpu = 0; cpu < count; cpu++) {
		struct ring *ring = &all[rings->count++];

		*ring = (struct ring){ .data_fd = open_cpu_file(instance, cpu, "trace_pipe_raw"),
				       .was_online = cpus_has(&online, cpu),
				       .splices = splices };
		ring->stats_fd = ring->data_fd < 0 ? -1 : open_cpu_file(instance, cpu, "stats");
		if (ring->stats_fd < 0 && (ring->data_fd >= 0 || errno != ENOENT))
			return error_errno(error, "cannot open the buffer of CPU %" PRIu32, cpu);

		ring->counters = calloc(1, sizeof(*ring->counters));
		if (!ring->counters)
			return error_no_memory(error);
		mutex_init_inheriting(&ring->counters->lock);
	}

	return 0;
}

void rings_close(struct rings *rings)
{
	for (uint32_t i = 0; i < rings->count; i++) {
		io_close(&rings->all[i].data_fd);
		io_close(&rings->all[i].stats_fd);
		if (rings->all[i].counters)
			pthread_mutex_destroy(&rings->all[i].counters->lock);
		free(rings->all[i].counters);
	}

	free(rings->all);
	*rings = (struct rings){ 0 };
}

bool rings_hold_events(const struct rings *rings)
{
	struct ring_stats stats;

	for (uint32_t i = 0; i < rings->count; i++)
		if (ring_get_stats(&rings->all[i], &stats) == 0 && stats.waiting)
			return true;
	return false;
}

/* ENODEV is a CPU that has never been online. The other errors are transient and lose nothing. */
static ssize_t ignore_transient(ssize_t taken)
{
	if (taken < 0 && (errno == EAGAIN || errno == EINTR || errno == ENODEV || errno == ENOMEM ||
			  errno == EBUSY))
		return 0;
	return taken;
}

ssize_t ring_splice(const struct ring *ring, int pipe_fd, size_t size)
{
	if (ring->data_fd < 0)
		return 0;
	return ignore_transient(
		splice(ring->data_fd, NULL, pipe_fd, NULL, size, SPLICE_F_NONBLOCK));
}

ssize_t ring_read(const struct ring *ring, void *page, size_t page_size)
{
	if (ring->data_fd < 0)
		return 0;
	return ignore_transient(read(ring->data_fd, page, page_size));
}

/* The kernel gives one page for each vector, and so many for one system call. */
ssize_t ring_read_pages(const struct ring *ring, void *pages, size_t page_size, size_t count)
{
	struct iovec vectors[256];

	if (ring->data_fd < 0)
		return 0;

	count = MIN(count, ARRAY_SIZE(vectors));
	for (size_t i = 0; i < count; i++)
		vectors[i] = (struct iovec){ (char *)pages + i * page_size, page_size };
	return ignore_transient(readv(ring->data_fd, vectors, (int)count));
}

uint32_t ring_fill_percent(const struct ring *ring, const struct ring_stats *stats)
{
	return stats->waiting ? (uint32_t)MIN(100 * stats->waiting_bytes / ring->size, 100) : 0;
}

static uint64_t microseconds(const struct ring_stats *stats, const char *label)
{
	const char *at = strstr(stats->text, label);
	uint64_t seconds;
	char *rest;

	if (!at)
		return 0;

	seconds = strtoull(at + strlen(label), &rest, 10);
	return *rest == '.' ? seconds * 1000000 + strtoull(rest + 1, NULL, 10) : 0;
}

static uint64_t ticks(const struct ring_stats *stats, const char *label)
{
	const char *at = strstr(stats->text, label);

	return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

/* A counter that has become smaller either passed 2^32, or was erased. */
static bool has_passed_32_bits(int64_t before, int64_t now, uint64_t elapsed_ms)
{
	uint64_t step = (uint32_t)((uint64_t)now - (uint64_t)before);

	return before < 0 && step <= INT32_MAX &&
	       step <= MOST_EVENTS_IN_A_RING + elapsed_ms * MOST_EVENTS_IN_A_MS;
}

static void advance_counters(struct ring_counters *counters, const char *text)
{
	uint64_t now_ms = monotonic_ms();
	bool erased = false;

	for (size_t i = 0; i < COUNTER_COUNT; i++) {
		int64_t before = counters->printed[i];
		int64_t now = cpustat_printed_counter(text, counter_labels[i]);

		counters->printed[i] = now;
		if (cpustat_counter_value(now) >= cpustat_counter_value(before))
			continue;

		if (has_passed_32_bits(before, now, now_ms - counters->sampled_ms))
			counters->carried[i] += UINT64_C(1) << 32;
		else
			erased = true;
	}

	if (erased)
		memset(counters->carried, 0, sizeof(counters->carried));
	counters->sampled_ms = now_ms;
}

static uint64_t count_of(const struct ring_counters *counters, enum counter which)
{
	return counters->carried[which] + cpustat_counter_value(counters->printed[which]);
}

static int sample(int stats_fd, struct ring_counters *counters, struct ring_stats *stats)
{
	if (pread(stats_fd, stats->text, sizeof(stats->text) - 1, 0) < 0)
		return -1;

	advance_counters(counters, stats->text);
	stats->read = count_of(counters, READ_EVENTS);
	stats->overwritten = count_of(counters, OVERRUN);
	stats->lost = stats->overwritten + count_of(counters, COMMIT_OVERRUN) +
		      count_of(counters, DROPPED_EVENTS);
	stats->oldest_us = microseconds(stats, "oldest event ts:");
	stats->now_us = microseconds(stats, "now ts:");
	stats->now = stats->now_us ? stats->now_us * 1000 : ticks(stats, "now ts:");
	stats->now_at_most = stats->now + (stats->now_us ? 999 : 0);
	/* These are differences of counters and can briefly be negative, which leaves them 0. */
	text_find_number(stats->text, "entries: ", &stats->waiting);
	text_find_number(stats->text, "bytes: ", &stats->waiting_bytes);
	return 0;
}

int ring_get_stats(const struct ring *ring, struct ring_stats *stats)
{
	*stats = (struct ring_stats){ 0 };
	if (ring->stats_fd < 0)
		return 0;
	if (!ring->counters)
		return sample(ring->stats_fd, &(struct ring_counters){ 0 }, stats);

	GUARD(&ring->counters->lock);
	return sample(ring->stats_fd, ring->counters, stats);
}

struct ring_stats rings_read_clock(const struct rings *rings)
{
	struct ring_stats stats = { 0 };

	if (rings->count)
		ring_get_stats(&rings->all[0], &stats);
	return stats;
}
