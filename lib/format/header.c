/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/header.h"

#include <string.h>

#include "base/text.h"
#include "format/chunk.h"

bool event_format_id(const struct event_format *format, uint32_t *id)
{
	uint64_t number = EVENT_IDS;

	text_find_number(buffer_text(&format->text), "ID: ", &number);
	*id = (uint32_t)number;
	return number < EVENT_IDS;
}

bool event_format_name(const struct event_format *format, char *out, size_t size)
{
	static const char label[] = "name: ";
	const char *text = buffer_text(&format->text);

	if (!text_starts_with(text, label))
		return false;

	text += strlen(label);
	text_format(out, size, "%s:%.*s", format->system, (int)strcspn(text, "\n"), text);
	return true;
}

int header_insert_format(struct header *header, size_t place, const char *system,
			 struct buffer *text)
{
	char *name = strdup(system);
	struct event_format *formats = NULL;

	if (name)
		formats = array_make_room(header->formats, header->format_count, sizeof(*formats));
	if (!formats) {
		free(name);
		buffer_clear(text);
		return -1;
	}

	memmove(&formats[place + 1], &formats[place],
		(header->format_count - place) * sizeof(*formats));
	formats[place] = (struct event_format){ .system = name };
	buffer_move(&formats[place].text, text);
	header->formats = formats;
	header->format_count++;
	return 1;
}

int header_add_format(struct header *header, const char *system, struct buffer *text)
{
	size_t place = header->format_count;

	for (size_t i = 0; i < header->format_count; i++) {
		if (strcmp(header->formats[i].system, system) != 0)
			continue;

		if (buffer_equal(&header->formats[i].text, text)) {
			buffer_clear(text);
			return 0;
		}
		place = i + 1;
	}

	return header_insert_format(header, place, system, text);
}

int header_set_cpu_count(struct header *header, uint32_t count)
{
	size_t streams = count * (1 + header->buffers.count);

	header->streams = calloc(streams, sizeof(*header->streams));
	if (!header->streams)
		return -1;

	header->cpu_count = count;
	header->stream_count = (uint32_t)streams;
	return 0;
}

int header_copy_description(struct header *to, const struct header *from)
{
	to->big_endian = from->big_endian;
	to->long_size = from->long_size;
	to->page_size = from->page_size;
	to->storage = from->storage;
	to->trace_id = from->trace_id;
	to->date_us = from->date_us;
	to->offset_ns = from->offset_ns;
	memcpy(to->clocks, from->clocks, sizeof(to->clocks));
	memcpy(to->uname, from->uname, sizeof(to->uname));
	memcpy(to->boot_id, from->boot_id, sizeof(to->boot_id));
	memcpy(to->disks, from->disks, sizeof(to->disks));
	memcpy(to->remark, from->remark, sizeof(to->remark));

	buffer_add(&to->other_options, from->other_options.data, from->other_options.size);
	if (to->other_options.failed || wall_clock_copy(&to->wall_clock, &from->wall_clock) < 0 ||
	    strlist_add_all(&to->buffers, &from->buffers) < 0)
		return -1;
	return header_set_cpu_count(to, from->cpu_count);
}

const char *header_name_of_buffer(const struct header *header, uint32_t buffer)
{
	return buffer && buffer <= header->buffers.count ? header->buffers.items[buffer - 1] : "";
}

const char *header_buffer_name(const struct header *header, uint32_t stream)
{
	return header_name_of_buffer(header, stream / header->cpu_count);
}

uint64_t header_common_time(const struct header *header, uint32_t stream, uint64_t timestamp)
{
	/* trace-cmd shifts only the main buffer. */
	if (stream < header->cpu_count)
		timestamp = timebase_to_host(&header->timebase, stream, timestamp);
	return timebase_to_nanoseconds(&header->timebase, timestamp);
}

uint64_t header_shown_time(const struct header *header, uint64_t time)
{
	return time + (uint64_t)header->offset_ns + (uint64_t)header->date_us * 1000;
}

bool header_counts_nanoseconds(const struct header *header)
{
	static const char *const tick_clocks[] = { "[counter]", "[uptime]", "[x86-tsc]",
						   "[ppc-tb]" };

	for (size_t i = 0; i < ARRAY_SIZE(tick_clocks); i++)
		if (strstr(header->clocks, tick_clocks[i]))
			return header->timebase.tick_multiplier != 0;
	return true;
}

bool header_is_v7(const struct header *header)
{
	return storage_version(&header->storage) == 7;
}

uint64_t header_listed_size(const struct header *header, uint64_t size)
{
	return header->storage.compression ? subtract_or_zero(size, CHUNK_COUNT_SIZE) : size;
}

/* Version 7 has a section of two options first, and then the head of the names' own section. */
size_t header_names_prefix(const struct header *header)
{
	size_t sections =
		2 * (HEADER_SECTION_HEAD_SIZE + HEADER_OPTION_HEAD_SIZE + sizeof(uint64_t));

	return (header_is_v7(header) ? sections : 0) + sizeof(uint64_t);
}

bool header_is_flyrecs(const struct header *header)
{
	return text_starts_with(header->version, PACKAGE_NAME " ");
}

bool header_is_partial(const struct header *header)
{
	return header_is_flyrecs(header) && strstr(header->version, HEADER_PARTIAL_MARK);
}

bool header_has_uncounted_page(const struct header *header, uint64_t size, uint64_t counted)
{
	return header_is_partial(header) && !header->storage.compression &&
	       counted + header->page_size == size;
}

void header_clock(const struct header *header, char *out, size_t size)
{
	const char *start = strchr(header->clocks, '[');

	text_format(out, size, "%.*s", start ? (int)strcspn(start + 1, "]") : 0,
		    start ? start + 1 : "");
}

static void clear_formats(struct header *header)
{
	for (size_t i = 0; i < header->format_count; i++) {
		free(header->formats[i].system);
		buffer_clear(&header->formats[i].text);
	}
	free(header->formats);
}

void header_move_metadata(struct header *to, struct header *from)
{
	to->big_endian = from->big_endian;
	to->long_size = from->long_size;
	to->page_size = from->page_size;
	to->storage = from->storage;
	buffer_move(&to->btf, &from->btf);
	buffer_move(&to->modules, &from->modules);
	buffer_move(&to->header_page, &from->header_page);
	buffer_move(&to->header_event, &from->header_event);
	buffer_move(&to->symbols, &from->symbols);
	buffer_move(&to->printk, &from->printk);

	clear_formats(to);
	to->formats = from->formats;
	to->format_count = from->format_count;
	from->formats = NULL;
	from->format_count = 0;
}

void header_clear(struct header *header)
{
	clear_formats(header);
	free(header->streams);
	strlist_clear(&header->buffers);
	timebase_clear(&header->timebase);
	wall_clock_clear(&header->wall_clock);
	buffer_clear(&header->header_page);
	buffer_clear(&header->header_event);
	buffer_clear(&header->symbols);
	buffer_clear(&header->printk);
	buffer_clear(&header->btf);
	buffer_clear(&header->modules);
	buffer_clear(&header->other_options);
	buffer_clear(&header->names);
	buffer_clear(&header->tgids);
	buffer_clear(&header->coverage.text);
	buffer_clear(&header->task_history.text);
	*header = (struct header){ 0 };
}
