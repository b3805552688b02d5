/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Version 6 has its parts one after the other. */
#include "base/text.h"
#include "format/bytes.h"
#include "format/header-read-private.h"

#define LONGEST_CLOCK_LIST 256

/* @tables gets the offset of the buffer's CPU table, as a uint64_t. */
static void keep_buffer(struct input *input, struct header *header, struct buffer *tables,
			const struct buffer *payload)
{
	uint64_t table;

	if (payload->size <= sizeof(table)) {
		input_reject(input, "a buffer has no name");
		return;
	}

	table = bytes_load(payload->data, sizeof(table), header->big_endian);
	buffer_add(tables, &table, sizeof(table));
	if (tables->failed || strlist_add(&header->buffers, payload->data + sizeof(table)) < 0)
		input_fail_memory(input);
	if (header->buffers.count > HEADER_MAX_BUFFERS)
		input_reject(input, "there are too many options");
}

static void get_options(struct header_reading *reading, struct buffer *tables)
{
	struct input *input = &reading->input;
	uint64_t id;

	while ((id = input_number(input, 2)) != HEADER_OPTION_END) {
		CLEANUP(buffer_clear) struct buffer payload = { 0 };

		input_section(input, 4, &payload);
		if (input->failed)
			break;
		if (id == HEADER_OPTION_BUFFER)
			keep_buffer(input, reading->header, tables, &payload);
		else
			header_take_option(reading, id, &payload);
	}
}

static void get_table(struct input *input, struct header *header, size_t buffer)
{
	for (uint32_t cpu = 0; cpu < header->cpu_count; cpu++) {
		struct header_stream *stream = &header->streams[buffer * header->cpu_count + cpu];

		stream->entry = input->position;
		stream->offset = input_number(input, 8);
		stream->size = input_number(input, 8);
	}
}

/* Some writers leave the clock option empty, and give the clock only here. */
static void get_clock_in_use(struct input *input, struct header *header)
{
	CLEANUP(buffer_clear) struct buffer in_use = { 0 };

	input_section(input, 8, &in_use);
	if (!strchr(header->clocks, '['))
		text_format(header->clocks, sizeof(header->clocks), "%s", buffer_text(&in_use));
}

/* Not every writer repeats the clock after a further table, so its absence is no fault. */
static void skip_clock_in_use(struct input *input)
{
	uint64_t size;

	if (input->limit - input->position <= 8)
		return;

	size = input_number(input, 8);
	if (size && size <= MIN(LONGEST_CLOCK_LIST, input->limit - input->position))
		input->position += size;
	else
		input->position -= 8;
}

static void get_further_tables(struct header_reading *reading, const struct buffer *tables)
{
	struct header *header = reading->header;
	struct header_map *map = reading->map;
	struct input *input = &reading->input;

	for (size_t i = 0; i < header->buffers.count && !input->failed; i++) {
		uint64_t table;

		memcpy(&table, buffer_text(tables) + i * sizeof(table), sizeof(table));
		input->limit = reading->file_size;
		input->position = MIN(table, input->limit);
		input_expect(input, HEADER_TAG_FLYRECORD);
		get_table(input, header, i + 1);

		/* A table that directly follows the header counts as part of the header. */
		if (table - map->end < HEADER_TABLE_ENTRY_SIZE && !input->failed) {
			if (reading->has_clock_option && input->limit - input->position > 8)
				get_clock_in_use(input, header);
			map->end = input->position;
		} else if (!input->failed && reading->has_clock_option) {
			skip_clock_in_use(input);
		}
		map->tables_end = MAX(map->tables_end, input->position);
	}
}

static void get_trailer(struct header_reading *reading)
{
	struct header *header = reading->header;
	struct header_map *map = reading->map;
	struct input *input = &reading->input;
	CLEANUP(buffer_clear) struct buffer tables = { 0 };
	uint64_t cpu_count = input_number(input, 4);
	char tag[HEADER_TAG_SIZE];

	if (cpu_count == 0 || cpu_count > HEADER_MAX_CPUS)
		input_reject(input, "the CPU count is impossible");

	input_string(input, tag, sizeof(tag));
	if (strcmp(tag, HEADER_TAG_OPTIONS) == 0) {
		get_options(reading, &tables);
		input_string(input, tag, sizeof(tag));
	}

	header->latency = strcmp(tag, HEADER_TAG_LATENCY) == 0;
	if (strcmp(tag, HEADER_TAG_OPTIONS) == 0)
		input_reject(input, "there is a second block of options");
	if (!header->latency && strcmp(tag, HEADER_TAG_FLYRECORD) != 0)
		input_reject(input, "there is neither a CPU table nor a latency trace");
	if (!header->latency)
		input_has(input, cpu_count * HEADER_TABLE_ENTRY_SIZE);
	header_make_streams(reading, cpu_count);

	if (!header->latency)
		get_table(input, header, 0);
	if (!header->latency && reading->has_clock_option)
		get_clock_in_use(input, header);
	map->end = map->tables_end = input->position;
	if (header->latency)
		map->text =
			(struct header_extent){ map->end, reading->file_size - map->end, false };
	else
		get_further_tables(reading, &tables);
}

void header_read_v6(struct header_reading *reading)
{
	struct input *input = &reading->input;

	input->limit = MIN(reading->file_size, HEADER_MAX_SIZE);
	for (enum header_option part = HEADER_OPTION_HEADERS; part < HEADER_OPTION_NAMES; part++)
		header_read_part(reading, input, part);

	reading->map->names = input->position;
	header_read_part(reading, input, HEADER_OPTION_NAMES);
	reading->map->trailer = input->position;
	get_trailer(reading);
}
