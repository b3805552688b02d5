/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cpus.h"
#include "base/io.h"
#include "base/text.h"

static int open_cpu_file(const struct instance *instance, uint32_t cpu, const char *name)
{
	char path[64];

	text_format(path, sizeof(path), "per_cpu/cpu%" PRIu32 "/%s", cpu, name);
	return instance_open(instance, path, O_RDONLY | O_NONBLOCK);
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
	}

	return 0;
}

void rings_close(struct rings *rings)
{
	for (uint32_t i = 0; i < rings->count; i++) {
		io_close(&rings->all[i].data_fd);
		io_close(&rings->all[i].stats_fd);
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

/* ENODEV is a CPU that has never been online. The others pass, and take no events with them. */
static ssize_t forgive(ssize_t taken)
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
	return forgive(splice(ring->data_fd, NULL, pipe_fd, NULL, size, SPLICE_F_NONBLOCK));
}

ssize_t ring_read(const struct ring *ring, void *page, size_t page_size)
{
	if (ring->data_fd < 0)
		return 0;
	return forgive(read(ring->data_fd, page, page_size));
}

uint32_t ring_fill_percent(const struct ring *ring, const struct ring_stats *stats)
{
	return stats->waiting ? (uint32_t)MIN(100 * stats->waiting_bytes / ring->size, 100) : 0;
}

static uint64_t counter(const struct ring_stats *stats, const char *label)
{
	uint64_t value = 0;

	text_find_number(stats->text, label, &value);
	return value;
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

int ring_get_stats(const struct ring *ring, struct ring_stats *stats)
{
	*stats = (struct ring_stats){ 0 };
	if (ring->stats_fd < 0)
		return 0;
	if (pread(ring->stats_fd, stats->text, sizeof(stats->text) - 1, 0) < 0)
		return -1;

	stats->read = counter(stats, "read events: ");
	stats->overwritten = counter(stats, "overrun: ");
	stats->oldest_us = microseconds(stats, "oldest event ts:");
	stats->now_us = microseconds(stats, "now ts:");
	stats->lost = stats->overwritten + counter(stats, "commit overrun: ") +
		      counter(stats, "dropped events: ");
	stats->waiting = counter(stats, "entries: ");
	stats->waiting_bytes = counter(stats, "bytes: ");
	return 0;
}
