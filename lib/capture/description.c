/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/description.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/io.h"
#include "base/text.h"
#include "format/bytes.h"

#define DATE_TRIES 5

static int add_buffer(struct header *header, const struct instance *instance, const char *name,
		      struct error *error)
{
	struct buffer text = { 0 };
	struct page_layout layout;
	int result = instance_read_layout(instance, &text, &layout, error);

	buffer_clear(&text);
	if (result == 0 && layout.size != header->page_size)
		return error_set(error,
				 "the buffers of one file must have sub-buffers of one size");
	if (result == 0 && strlist_add(&header->buffers, name) < 0)
		return error_no_memory(error);
	return result;
}

static int64_t realtime_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* A ring's statistics show its clock. Of several readings, the quickest is the truest. */
int description_measure_date(const struct instance *instance, int64_t *date_us, struct error *error)
{
	struct ring ring = { .stats_fd = instance_open(instance, "per_cpu/cpu0/stats", O_RDONLY) };
	int64_t quickest = INT64_MAX;
	int result = 0;

	for (int i = 0; i < DATE_TRIES && result == 0; i++) {
		int64_t before = realtime_us(), taken;
		struct ring_stats stats;

		if (ring.stats_fd < 0 || ring_get_stats(&ring, &stats) < 0) {
			result = error_errno(error, "cannot read the buffer's clock");
			break;
		}

		taken = realtime_us() - before;
		if (!stats.now_us)
			result = error_usage(error, "--date needs a clock that counts nanoseconds");
		if (taken < quickest)
			*date_us = before + taken / 2 - (int64_t)stats.now_us;
		quickest = MIN(quickest, taken);
	}

	io_close(&ring.stats_fd);
	return result;
}

static int describe_machine(struct header *header, const struct instance *main_buffer,
			    struct error *error)
{
	struct buffer clocks = { 0 };
	struct utsname machine;
	int result = instance_read(main_buffer, "trace_clock", &clocks, error);

	text_format(header->clocks, sizeof(header->clocks), "%s", buffer_text(&clocks));
	buffer_clear(&clocks);

	uname(&machine);
	text_format(header->uname, sizeof(header->uname), "%s %s %s %s", machine.sysname,
		    machine.nodename, machine.release, machine.machine);
	header->big_endian = HOST_IS_BIG_ENDIAN;
	header->long_size = sizeof(long);
	return result;
}

static int make_streams(struct header *header, const struct instance *main_buffer,
			struct error *error)
{
	uint32_t cpus;

	if (instance_count_cpus(main_buffer, &cpus, error) < 0)
		return -1;
	if (cpus * (1 + header->buffers.count) > HEADER_MAX_STREAMS)
		return error_usage(error, "too many buffers for a machine with so many CPUs");
	return header_set_cpu_count(header, cpus) < 0 ? error_no_memory(error) : 0;
}

int description_read(const struct source *source, size_t buffer_count, struct header *header,
		     struct page_layout *layout, struct error *error)
{
	const struct instance *main_buffer = source->buffers[0];

	if (describe_machine(header, main_buffer, error) < 0 ||
	    instance_read_layout(main_buffer, &header->header_page, layout, error) < 0 ||
	    instance_read(main_buffer, "events/header_event", &header->header_event, error) < 0)
		return -1;

	header->page_size = layout->size;
	for (size_t i = 1; i < buffer_count; i++)
		if (add_buffer(header, source->buffers[i], source->buffer_names[i], error) < 0)
			return -1;
	return make_streams(header, main_buffer, error);
}
