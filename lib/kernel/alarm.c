/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/alarm.h"

#include <linux/filter.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "kernel/controls.h"
#include "kernel/ring.h"

struct alarm {
	struct rings rings;
	struct page_layout layout;
	uint8_t *page;
	uint64_t ring_size;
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
	for (uint32_t cpu = 0; cpu < alarm->rings.count; cpu++) {
		struct ring_stats stats;

		if (ring_get_stats(&alarm->rings.all[cpu], &stats) == 0 &&
		    stats.waiting_bytes < alarm->ring_size / 2)
			alarm->dropped += stats.lost;
	}
}

static int set_up(struct alarm *alarm, const struct instance *instance, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	if (instance_read_layout(instance, &text, &alarm->layout, error) < 0 ||
	    controls_get_buffer_size(instance, &alarm->ring_size, error) < 0 ||
	    rings_open(&alarm->rings, instance, error) < 0)
		return -1;
	skip_earlier_drops(alarm);

	/* Some kernels turn a buffer_percent of 0 into 1, and wake no reader until a page fills. */
	alarm->polled |= instance_has(instance, "buffer_percent") &&
			 !control_is(instance, "buffer_percent", "0");
	if (!alarm->polled)
		alarm->hotplug_fd = hotplug_open();

	alarm->page = malloc(alarm->layout.size);
	alarm->ringless = calloc(alarm->rings.count, sizeof(*alarm->ringless));
	return alarm->page && alarm->ringless ? 0 : error_no_memory(error);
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

	rings_close(&alarm->rings);
	io_close(&alarm->hotplug_fd);
	free(alarm->ringless);
	free(alarm->page);
	free(alarm);
}

/* One for each ring, and one for CPUs that come online. */
size_t alarm_descriptor_count(const struct alarm *alarm)
{
	return alarm->polled ? 0 : alarm->rings.count + 1;
}

uint64_t alarm_prepare_wait(const struct alarm *alarm, struct pollfd *polled)
{
	if (alarm->polled)
		return alarm->rest_until;

	for (uint32_t cpu = 0; cpu < alarm->rings.count; cpu++) {
		bool passed_over = alarm->rest_until || alarm->ringless[cpu];

		*polled++ = (struct pollfd){ passed_over ? -1 : alarm->rings.all[cpu].data_fd,
					     POLLIN, 0 };
	}
	*polled = (struct pollfd){ alarm->hotplug_fd, POLLIN, 0 };
	return alarm->rest_until ? alarm->rest_until : UINT64_MAX;
}

static bool has_readable_ring(struct alarm *alarm, const struct pollfd *polled)
{
	bool readable = false;

	for (uint32_t cpu = 0; cpu < alarm->rings.count; cpu++) {
		alarm->ringless[cpu] |= polled[cpu].revents & POLLERR;
		readable |= polled[cpu].revents & POLLIN;
	}

	if (polled[alarm->rings.count].revents) {
		hotplug_acknowledge(alarm->hotplug_fd);
		memset(alarm->ringless, 0, alarm->rings.count * sizeof(*alarm->ringless));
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

static void deliver_page(const struct alarm *alarm, alarm_rang_fn *rang, void *context)
{
	struct page_cursor cursor;

	for (page_open(&cursor, &alarm->layout, alarm->page); page_next_event(&cursor);)
		rang(context, &(struct alarm_record){ page_event_id(&cursor), cursor.timestamp,
						      cursor.event, cursor.event_size });
}

uint64_t alarm_collect(struct alarm *alarm, alarm_rang_fn *rang, void *context)
{
	uint64_t ringful = alarm->ring_size / alarm->layout.size + 3, before = alarm->dropped,
		 dropped = 0;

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

static bool holds(const struct alarm_record *record, struct event_field field)
{
	return field.offset + field.size <= record->size;
}

uint64_t alarm_record_number(const struct alarm_record *record, struct event_field field)
{
	uint64_t wide = 0;
	uint32_t narrow = 0;

	if (holds(record, field) && field.size == sizeof(wide))
		memcpy(&wide, record->data + field.offset, sizeof(wide));
	else if (holds(record, field) && field.size == sizeof(narrow))
		memcpy(&narrow, record->data + field.offset, sizeof(narrow));
	return wide | narrow;
}

void alarm_record_text(const struct alarm_record *record, struct event_field field, char *out,
		       size_t size)
{
	/* A field of one word holds the text's length and offset. */
	if (field.size == sizeof(uint32_t)) {
		uint32_t place = (uint32_t)alarm_record_number(record, field);

		field = (struct event_field){ place & 0xffff, place >> 16 };
	}
	if (!holds(record, field))
		field = (struct event_field){ 0 };
	text_format(out, size, "%.*s", (int)field.size, (const char *)record->data + field.offset);
}
