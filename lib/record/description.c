/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/description.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/text.h"
#include "format/bytes.h"

#define NOW_LABEL "\nnow ts:"
#define DATE_TRIES 5

/* The name in the file of the top level, when it is recorded for its markers. */
#define MARKERS_BUFFER "top"

static int read_layout(const struct instance *instance, struct buffer *text,
		       struct page_layout *layout, struct error *error)
{
	if (instance_read(instance, "events/header_page", text, error) < 0)
		return -1;
	if (!page_layout_parse(buffer_text(text), HOST_IS_BIG_ENDIAN, layout))
		return error_set(error, "cannot understand events/header_page in tracefs");
	return 0;
}

static int add_buffer(struct part *part, const struct instance *instance, const char *name,
		      struct error *error)
{
	struct buffer text = { 0 };
	struct page_layout layout;
	int result = read_layout(instance, &text, &layout, error);

	buffer_clear(&text);
	if (result == 0 && layout.size != part->layout.size)
		return error_set(error,
				 "the buffers of one file must have sub-buffers of one size");
	if (result == 0 && strlist_add(&part->header.buffers, name) < 0)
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
static int find_date(const struct instance *instance, int64_t *date_us, struct error *error)
{
	int64_t quickest = INT64_MAX;

	for (int i = 0; i < DATE_TRIES; i++) {
		struct buffer stats = { 0 };
		int64_t before = realtime_us();
		int result = instance_read(instance, "per_cpu/cpu0/stats", &stats, error);
		int64_t taken = realtime_us() - before, now = 0;
		char *at = strstr(buffer_text(&stats), NOW_LABEL);

		if (at)
			now = strtoll(at + strlen(NOW_LABEL), &at, 10) * 1000000;
		if (at && *at == '.')
			now += strtoll(at + 1, NULL, 10);
		else if (result == 0)
			result = error_usage(error, "--date needs a clock that counts nanoseconds");

		buffer_clear(&stats);
		if (result < 0)
			return -1;
		if (taken < quickest)
			*date_us = before + taken / 2 - now;
		quickest = MIN(quickest, taken);
	}

	return 0;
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

int description_fill(struct part *part, const struct source *source,
		     const struct settings *settings, struct error *error)
{
	const struct instance *main_buffer = source->buffers[0];
	struct header *header = &part->header;
	uint32_t cpus;

	if (describe_machine(header, main_buffer, error) < 0 ||
	    read_layout(main_buffer, &header->header_page, &part->layout, error) < 0 ||
	    instance_read(main_buffer, "events/header_event", &header->header_event, error) < 0 ||
	    instance_count_cpus(main_buffer, &cpus, error) < 0 ||
	    (settings->date && find_date(main_buffer, &header->date_us, error) < 0))
		return -1;

	header->page_size = part->layout.size;
	header->offset_ns = settings->time_offset;
	for (size_t i = 1; i < source->buffer_count; i++)
		if (add_buffer(part, source->buffers[i],
			       i < settings->buffer_count ? settings->buffers[i].name :
							    MARKERS_BUFFER,
			       error) < 0)
			return -1;

	if (cpus * source->buffer_count > HEADER_MAX_STREAMS)
		return error_usage(error, "too many buffers for a machine with so many CPUs");
	return header_set_cpu_count(header, cpus) < 0 ? error_no_memory(error) : 0;
}
