/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "base/io.h"
#include "format/header-read-private.h"
#include "format/input-kind.h"
#include "format/page.h"

static void refuse_other_kind(struct input *input)
{
	char start[INPUT_KIND_BYTES];
	size_t size = (size_t)MIN(input->limit, sizeof(start));

	input->position = 0;
	input_bytes(input, start, size);
	if (!input->failed)
		input_kind_refuse(start, size, input->error);
	input->failed = true;
}

/* The start of a file, and the parts that both versions encode alike. */
static void get_start(struct input *input, struct header *header)
{
	char magic[sizeof(HEADER_MAGIC)] = "", version[16];
	uint64_t order;

	if (input->limit >= strlen(HEADER_MAGIC))
		input_bytes(input, magic, strlen(HEADER_MAGIC));
	if (!input->failed && strcmp(magic, HEADER_MAGIC) != 0)
		refuse_other_kind(input);

	input_string(input, version, sizeof(version));
	if (!input->failed && storage_parse_version(&header->storage, version, input->error) < 0) {
		error_set(input->error, "this is a version %s file, and flyrec reads 6 and 7",
			  version);
		input->failed = true;
	}

	order = input_number(input, 1);
	header->big_endian = input->big_endian = order == 1;
	header->long_size = (uint8_t)input_number(input, 1);
	header->page_size = (uint32_t)input_number(input, 4);
	if (order > 1 || (header->long_size != 4 && header->long_size != 8) ||
	    !page_size_is_valid(header->page_size))
		input_reject(input, "the byte order, long size or page size is impossible");
}

static void get_system(struct header_reading *reading, struct input *input, const char *system)
{
	struct header *header = reading->header;

	for (uint64_t left = input_number(input, 4); left && !input->failed; left--) {
		CLEANUP(buffer_clear) struct buffer text = { 0 };

		input_section(input, 8, reading->brief ? NULL : &text);
		if (++reading->format_count > EVENT_IDS)
			input_reject(input, "there are too many event formats");
		if (!input->failed && !reading->brief &&
		    header_insert_format(header, header->format_count, system, &text) < 0)
			input_fail_memory(input);
	}
}

static void get_systems(struct header_reading *reading, struct input *input)
{
	uint64_t systems = input_number(input, 4);

	if (systems > EVENT_IDS)
		input_reject(input, "there are too many event systems");

	for (; systems && !input->failed; systems--) {
		char system[256];

		input_string(input, system, sizeof(system));
		get_system(reading, input, system);
	}
}

void header_read_part(struct header_reading *reading, struct input *input, enum header_option part)
{
	struct header *header = reading->header;

	switch (part) {
	case HEADER_OPTION_HEADERS:
		input_expect(input, "header_page");
		input_section(input, 8, &header->header_page);
		input_expect(input, "header_event");
		input_section(input, 8, &header->header_event);
		break;
	case HEADER_OPTION_FTRACE_FORMATS:
		get_system(reading, input, HEADER_FTRACE_SYSTEM);
		break;
	case HEADER_OPTION_FORMATS:
		get_systems(reading, input);
		break;
	case HEADER_OPTION_SYMBOLS:
		input_section(input, 4, reading->brief ? NULL : &header->symbols);
		break;
	case HEADER_OPTION_PRINTK:
		input_section(input, 4, reading->brief ? NULL : &header->printk);
		break;
	default:
		input_section(input, 8, reading->brief ? NULL : &header->names);
		break;
	}
}

void header_make_streams(struct header_reading *reading, uint64_t cpu_count)
{
	struct header *header = reading->header;
	struct input *input = &reading->input;

	if (cpu_count * (1 + header->buffers.count) > HEADER_MAX_STREAMS)
		input_reject(input, "there are too many buffers for so many CPUs");
	if (!input->failed && header_set_cpu_count(header, (uint32_t)cpu_count) < 0)
		input_fail_memory(input);
	header_assign_stats(header, &reading->stats);
}

static int read_either_version(struct input input, struct header *header, struct header_map *map,
			       bool brief)
{
	struct header_reading reading = { input, input.limit, header, map, .brief = brief };

	*map = (struct header_map){ 0 };
	get_start(&reading.input, header);
	if (header->storage.version == 7)
		header_read_v7(&reading);
	else
		header_read_v6(&reading);

	if (!reading.input.failed &&
	    header_move_symbols(header, buffer_text(&reading.last_boot)) < 0)
		input_fail_memory(&reading.input);

	buffer_clear(&reading.last_boot);
	strlist_clear(&reading.stats);
	return reading.input.failed ? -1 : 0;
}

static int read_file(int fd, struct header *header, struct header_map *map, bool brief,
		     struct error *error)
{
	struct input input = { .fd = fd, .error = error };

	if (io_size(fd, &input.limit) < 0)
		return error_errno(error, "cannot tell the size");
	return read_either_version(input, header, map, brief);
}

int header_read(int fd, struct header *header, struct header_map *map, struct error *error)
{
	return read_file(fd, header, map, false, error);
}

int header_read_brief(int fd, struct header *header, struct header_map *map, struct error *error)
{
	return read_file(fd, header, map, true, error);
}

int header_read_memory(const void *bytes, size_t size, struct header *header,
		       struct header_map *map, struct error *error)
{
	return read_either_version(
		(struct input){ -1, bytes ? bytes : "", .limit = size, .error = error }, header,
		map, false);
}
