/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trigger/alarm.h"

#include <linux/filter.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>

#include "base/io.h"
#include "base/thread.h"
#include "kernel/controls.h"

struct alarm {
	struct event_reader reader;
	uint64_t dropped;
	bool polled;
	bool *ringless; /* for each CPU: it has never been online */
	int hotplug_fd;
	uint64_t rest_until; /* limits how often a flood of events wakes the session */
};

int alarm_prepare(struct instance *instance, uint64_t ring_size, struct error *error)
{
	if (controls_set_tracing(instance, false, error) < 0 ||
	    controls_reset(instance, error) < 0 ||
	    controls_set_buffer_size(instance, ring_size, error) < 0 ||
	    control_set(instance, "options/overwrite", "0", error) < 0 ||
	    (instance_has(instance, "buffer_percent") &&
	     control_set(instance, "buffer_percent", "0", error) < 0))
		return -1;

	return control_set(instance, "trace_clock", "mono", error);
}

#define KERNEL_UEVENTS 1

/* The first four bytes of "online@/devices/...". */
#define ONLINE 0x6f6e6c69

/* Returns a descriptor that is readable after a CPU comes online, or -1. */
static int hotplug_open(void)
{
	struct sock_filter only_online[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ONLINE, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, 1),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	const struct sock_fprog filter = { ARRAY_SIZE(only_online), only_online };
	const struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
			NETLINK_KOBJECT_UEVENT);

	if (fd >= 0 && (setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) < 0 ||
			bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0))
		io_close(&fd);
	return fd;
}

static void hotplug_acknowledge(int fd)
{
	char byte;

	while (recv(fd, &byte, 1, 0) > 0)
		continue;
}

/* An earlier recorder has counted its own drops. A full ring may have dropped more. */
static void skip_earlier_drops(struct alarm *alarm)
{
	for (uint32_t cpu = 0; cpu < alarm->reader.rings.count; cpu++) {
		struct ring_stats stats;

		if (ring_get_stats(&alarm->reader.rings.all[cpu], &stats) == 0 &&
		    stats.waiting_bytes < alarm->reader.ring_size / 2)
			alarm->dropped += stats.lost;
	}
}

static int set_up(struct alarm *alarm, const struct instance *instance, struct error *error)
{
	if (event_reader_open(&alarm->reader, instance, error) < 0)
		return -1;
	skip_earlier_drops(alarm);

	/* Some kernels turn a buffer_percent of 0 into 1, and wake no reader until a page fills. */
	alarm->polled |= instance_has(instance, "buffer_percent") &&
			 !control_is(instance, "buffer_percent", "0");
	if (!alarm->polled)
		alarm->hotplug_fd = hotplug_open();

	alarm->ringless = calloc(alarm->reader.rings.count, sizeof(*alarm->ringless));
	return alarm->ringless ? 0 : error_no_memory(error);
}

struct alarm *alarm_open(const struct instance *instance, bool polled, struct error *error)
{
	struct alarm *alarm = alloc_zeroed(sizeof(*alarm), error);

	if (!alarm)
		return NULL;

	alarm->polled = polled;
	alarm->hotplug_fd = -1;
	if (set_up(alarm, instance, error) < 0) {
		alarm_close(alarm);
		return NULL;
	}

	return alarm;
}

void alarm_close(struct alarm *alarm)
{
	if (!alarm)
		return;

	event_reader_close(&alarm->reader);
	io_close(&alarm->hotplug_fd);
	free(alarm->ringless);
	free(alarm);
}

/* One for each ring, and one for CPUs that come online. */
size_t alarm_descriptor_count(const struct alarm *alarm)
{
	return alarm->polled ? 0 : alarm->reader.rings.count + 1;
}

uint64_t alarm_prepare_wait(const struct alarm *alarm, struct pollfd *polled)
{
	if (alarm->polled)
		return alarm->rest_until;

	for (uint32_t cpu = 0; cpu < alarm->reader.rings.count; cpu++) {
		bool passed_over = alarm->rest_until || alarm->ringless[cpu];

		*polled++ =
			(struct pollfd){ passed_over ? -1 : alarm->reader.rings.all[cpu].data_fd,
					 POLLIN, 0 };
	}
	*polled = (struct pollfd){ alarm->hotplug_fd, POLLIN, 0 };
	return alarm->rest_until ? alarm->rest_until : UINT64_MAX;
}

static bool has_readable_ring(struct alarm *alarm, const struct pollfd *polled)
{
	bool readable = false;

	for (uint32_t cpu = 0; cpu < alarm->reader.rings.count; cpu++) {
		alarm->ringless[cpu] |= polled[cpu].revents & POLLERR;
		readable |= polled[cpu].revents & POLLIN;
	}

	if (polled[alarm->reader.rings.count].revents) {
		hotplug_acknowledge(alarm->hotplug_fd);
		memset(alarm->ringless, 0, alarm->reader.rings.count * sizeof(*alarm->ringless));
	}
	return readable;
}

bool alarm_end_wait(struct alarm *alarm, const struct pollfd *polled)
{
	uint64_t now = monotonic_ms();
	bool rested = now >= alarm->rest_until;
	bool ready = alarm->polled ? rested : has_readable_ring(alarm, polled);

	if (ready || rested)
		alarm->rest_until = ready ? now + ALARM_POLL_MS : 0;
	return ready;
}

uint64_t alarm_collect(struct alarm *alarm, event_found_fn *found, void *context)
{
	uint64_t before = alarm->dropped, dropped;

	event_reader_read(&alarm->reader, found, context);
	dropped = event_reader_lost(&alarm->reader);
	alarm->dropped = MAX(before, dropped);
	return alarm->dropped - before;
}
