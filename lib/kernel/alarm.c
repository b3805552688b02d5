/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/alarm.h"

#include <linux/filter.h>
#include <linux/netlink.h>
#include <sys/socket.h>

#include "base/io.h"
#include "kernel/controls.h"

#define RING_SIZE (64 * KIB)

struct alarm {
	struct rings rings;
	struct page_layout layout;
	uint8_t *page;
	uint64_t dropped;
	bool wakes_at_first_event;
};

int alarm_prepare(struct instance *instance, struct error *error)
{
	if (controls_set_tracing(instance, false, error) < 0 ||
	    controls_reset(instance, error) < 0 ||
	    controls_set_buffer_size(instance, RING_SIZE, error) < 0 ||
	    control_set(instance, "options/overwrite", "0", error) < 0 ||
	    (instance_has(instance, "buffer_percent") &&
	     control_set(instance, "buffer_percent", "0", error) < 0))
		return -1;

	return control_set(instance, "trace_clock", "mono", error);
}

static int set_up(struct alarm *alarm, const struct instance *instance, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	if (instance_read_layout(instance, &text, &alarm->layout, error) < 0)
		return -1;

	/* Some kernels turn a buffer_percent of 0 into 1, and wake no reader until a page fills. */
	alarm->wakes_at_first_event = !instance_has(instance, "buffer_percent") ||
				      control_is(instance, "buffer_percent", "0");

	alarm->page = malloc(alarm->layout.size);
	return alarm->page ? rings_open(&alarm->rings, instance, error) : error_no_memory(error);
}

struct alarm *alarm_open(const struct instance *instance, struct error *error)
{
	struct alarm *alarm = alloc_zeroed(sizeof(*alarm), error);

	if (alarm && set_up(alarm, instance, error) < 0) {
		alarm_close(alarm);
		return NULL;
	}

	return alarm;
}

void alarm_close(struct alarm *alarm)
{
	if (!alarm)
		return;

	rings_close(&alarm->rings);
	free(alarm->page);
	free(alarm);
}

const struct rings *alarm_rings(const struct alarm *alarm)
{
	return &alarm->rings;
}

bool alarm_wakes_at_first_event(const struct alarm *alarm)
{
	return alarm->wakes_at_first_event;
}

static void deliver_page(const struct alarm *alarm, alarm_rang_fn *rang, void *context)
{
	struct page_cursor cursor;

	for (page_open(&cursor, &alarm->layout, alarm->page); page_next_event(&cursor);)
		rang(context, page_event_id(&cursor), cursor.timestamp / 1000000);
}

uint64_t alarm_collect(struct alarm *alarm, alarm_rang_fn *rang, void *context)
{
	uint64_t ringful = RING_SIZE / alarm->layout.size + 3, before = alarm->dropped, dropped = 0;

	for (uint32_t cpu = 0; cpu < alarm->rings.count; cpu++) {
		const struct ring *ring = &alarm->rings.all[cpu];
		struct ring_stats stats;

		for (uint64_t i = 0;
		     i < ringful && ring_read(ring, alarm->page, alarm->layout.size) > 0; i++)
			deliver_page(alarm, rang, context);
		ring_get_stats(ring, &stats);
		dropped += stats.lost;
	}

	alarm->dropped = MAX(before, dropped);
	return alarm->dropped - before;
}

#define KERNEL_UEVENTS 1

/* The first four bytes of "online@/devices/...". */
#define ONLINE 0x6f6e6c69

int hotplug_open(void)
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

void hotplug_acknowledge(int fd)
{
	char byte;

	while (recv(fd, &byte, 1, 0) > 0)
		continue;
}
