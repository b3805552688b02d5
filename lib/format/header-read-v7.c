/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "base/text.h"
#include "format/chunk.h"
#include "format/header-read-private.h"
#include "format/page.h"

/* In version 7, options point to the sections, and any section may be compressed. */
#define MOST_OPTION_SECTIONS 4096

struct section {
	uint64_t id;
	bool compressed;
	uint64_t offset; /* of what follows its head */
	uint64_t size;
};

/* A CPU that has pages in a buffer. */
struct listed_cpu {
	uint32_t buffer;
	uint32_t cpu;
	struct header_extent pages;
	uint64_t entry;
	uint32_t page_size;
};

struct contents {
	struct header_reading *reading;
	struct codec *codec;
	uint64_t unspent; /* bytes that sections may still take, so that a small file stays cheap */
	uint64_t sections[HEADER_OPTION_MODULES + 1]; /* offsets by id, or 0 */
	struct buffer cpus;			      /* of struct listed_cpu */
	uint64_t cpu_count;
	char clock[64];
	bool has_main_buffer;
	bool has_pages;
};

static struct section find_section(struct input *file, uint64_t offset, uint64_t id)
{
	struct section section;

	file->position = offset;
	section.id = input_number(file, 2);
	section.compressed = input_number(file, 2) & HEADER_SECTION_COMPRESSED;
	input_number(file, 4);
	section.size = input_number(file, 8);
	section.offset = file->position;
	if (section.id != id) {
		file->position = offset;
		input_reject(file, "an option points to a section of another kind");
	}
	return section;
}

static bool spend(struct contents *contents, uint64_t size)
{
	struct input *file = &contents->reading->input;

	if (size > contents->unspent)
		input_reject(file, "the header would take more than 256 MiB");
	contents->unspent = subtract_or_zero(contents->unspent, size);
	return !file->failed;
}

static void unpack_section(struct contents *contents, struct buffer *out)
{
	struct input *file = &contents->reading->input;
	CLEANUP(buffer_clear) struct buffer packed = { 0 };
	uint64_t start = file->position, packed_size = input_number(file, 4);
	uint64_t size = input_number(file, 4);

	if (!spend(contents, MAX(size, packed_size)))
		return;

	input_append(file, packed_size, &packed);
	if (file->failed)
		return;

	file->position = start;
	if (!buffer_extend(out, (size_t)size))
		input_fail_memory(file);
	else if (!codec_unpack(contents->codec, packed.data, packed.size, out->data, out->size))
		input_reject(file, "a compressed section is damaged");
}

/* Points @input at a section's contents. @memory holds them if they had to be unpacked. */
static void open_section(struct contents *contents, const struct section *section,
			 struct buffer *memory, struct input *input)
{
	struct input *file = &contents->reading->input;

	if (section->compressed)
		unpack_section(contents, memory);
	else if (input_has(file, section->size))
		spend(contents, section->size);

	*input = (struct input){ .fd = file->fd,
				 .memory = file->memory,
				 .position = section->offset,
				 .limit = section->offset + section->size,
				 .big_endian = file->big_endian,
				 .failed = file->failed,
				 .error = file->error };
	if (section->compressed) {
		input->memory = buffer_text(memory);
		input->origin = section->offset;
		input->position = 0;
		input->limit = memory->size;
	}
}

static void get_cpus(struct contents *contents, struct input *input, uint32_t buffer, bool chunked)
{
	struct header *header = contents->reading->header;
	uint32_t page_size = (uint32_t)input_number(input, 4);

	for (uint64_t left = input_number(input, 4); left && !input->failed; left--) {
		struct listed_cpu listed = { buffer, (uint32_t)input_number(input, 4),
					     .entry = input->origin ? 0 : input->position,
					     page_size };

		listed.pages.offset = input_number(input, 8);
		listed.pages.size = input_number(input, 8);
		listed.pages.chunked = chunked;
		if (listed.cpu >= HEADER_MAX_CPUS ||
		    contents->cpus.size / sizeof(listed) >= HEADER_MAX_STREAMS)
			input_reject(input, "the CPU count is impossible");
		buffer_add(&contents->cpus, &listed, sizeof(listed));
		contents->cpu_count = MAX(contents->cpu_count, listed.cpu + UINT64_C(1));
		if (!listed.pages.size)
			continue;

		if (!page_size_is_valid(page_size))
			input_reject(input, "a buffer's page size is impossible");
		header->page_size =
			MAX(contents->has_pages ? header->page_size : 0, listed.page_size);
		contents->has_pages = true;
	}
}

static void get_buffer(struct contents *contents, struct input *input, uint64_t id)
{
	struct header_reading *reading = contents->reading;
	struct header *header = reading->header;
	uint64_t offset = input_number(input, 8);
	char name[NAME_MAX + 1], clock[sizeof(contents->clock)];
	struct section section;
	bool is_main;

	input_string(input, name, sizeof(name));
	input_string(input, clock, sizeof(clock));
	if (input->failed)
		return;

	section = find_section(&reading->input, offset, id);
	input->failed = reading->input.failed;
	reading->map->end =
		reading->map->end ? MIN(reading->map->end, section.offset) : section.offset;
	reading->map->tables_end = MAX(reading->map->tables_end, section.offset);
	if (!contents->has_pages)
		memcpy(contents->clock, clock, sizeof(clock));
	if (id == HEADER_OPTION_TEXT) {
		header->latency = true;
		reading->map->text =
			(struct header_extent){ section.offset, section.size, section.compressed };
		return;
	}

	is_main = !name[0] && !contents->has_main_buffer;
	contents->has_main_buffer |= is_main;
	if (!is_main && strlist_add(&header->buffers, name) < 0)
		input_fail_memory(input);
	if (header->buffers.count > HEADER_MAX_BUFFERS)
		input_reject(input, "there are too many options");
	get_cpus(contents, input, is_main ? 0 : (uint32_t)header->buffers.count,
		 section.compressed);
}

static bool points_to_section(uint64_t id)
{
	return (id >= HEADER_OPTION_HEADERS && id <= HEADER_OPTION_NAMES) ||
	       id == HEADER_OPTION_BTF || id == HEADER_OPTION_MODULES;
}

static void get_option(struct contents *contents, struct input *input, uint64_t id, uint64_t size)
{
	CLEANUP(buffer_clear) struct buffer payload = { 0 };
	uint64_t cpu_count;

	if (id == HEADER_OPTION_BUFFER || id == HEADER_OPTION_TEXT) {
		get_buffer(contents, input, id);
	} else if (points_to_section(id)) {
		contents->sections[id] = input_number(input, 8);
	} else if (id == HEADER_OPTION_CPU_COUNT) {
		cpu_count = input_number(input, 4);
		contents->cpu_count = MAX(contents->cpu_count, cpu_count);
	} else {
		input_append(input, size, &payload);
		if (!input->failed)
			header_take_option(contents->reading, id, &payload);
		input->failed |= contents->reading->input.failed;
	}
}

/* Returns the offset of the next section of options, or 0. */
static uint64_t get_options(struct contents *contents, uint64_t offset)
{
	struct header_reading *reading = contents->reading;
	struct section section = find_section(&reading->input, offset, HEADER_OPTION_END);
	CLEANUP(buffer_clear) struct buffer memory = { 0 };
	uint64_t id, next;
	struct input input;

	open_section(contents, &section, &memory, &input);
	while ((id = input_number(&input, 2)) != HEADER_OPTION_END) {
		uint64_t size = input_number(&input, 4), limit = input.limit;

		if (!input_has(&input, size))
			break;

		input.limit = input.position + size;
		get_option(contents, &input, id, size);
		input.position = input.limit;
		input.limit = limit;
	}

	input_number(&input, 4);
	next = input_number(&input, 8);
	reading->input.failed |= input.failed;
	reading->map->trailer = offset;
	reading->map->tables_end = MAX(reading->map->tables_end, section.offset + section.size);
	return next;
}

static void get_part(struct contents *contents, enum header_option id)
{
	struct header_reading *reading = contents->reading;
	struct header *header = reading->header;
	struct section section = find_section(&reading->input, contents->sections[id], id);
	CLEANUP(buffer_clear) struct buffer memory = { 0 };
	struct input input;

	if (id == HEADER_OPTION_NAMES)
		reading->map->names = subtract_or_zero(section.offset + sizeof(uint64_t),
						       header_names_prefix(header));
	if (reading->brief && id != HEADER_OPTION_HEADERS)
		return;

	open_section(contents, &section, &memory, &input);
	if (id == HEADER_OPTION_BTF || id == HEADER_OPTION_MODULES)
		input_append(&input, input.limit - input.position,
			     id == HEADER_OPTION_BTF ? &header->btf : &header->modules);
	else
		header_read_part(reading, &input, id);
	reading->input.failed |= input.failed;
}

/*
 * The size that a file lists leaves the count of chunks out, except from trace-cmd 3.2 on. Nothing
 * in a file says which it is, so a stream may end that much before its size.
 */
static void place_streams(const struct contents *contents)
{
	struct header *header = contents->reading->header;

	for (size_t at = 0; at < contents->cpus.size; at += sizeof(struct listed_cpu)) {
		struct header_stream *stream;
		struct listed_cpu listed;

		memcpy(&listed, contents->cpus.data + at, sizeof(listed));
		stream = &header->streams[listed.buffer * header->cpu_count + listed.cpu];
		stream->entry = listed.entry;
		stream->offset = listed.pages.offset;
		stream->size = MIN(listed.pages.size, INT64_MAX);
		stream->chunked = listed.pages.chunked;
		if (stream->size && listed.page_size < header->page_size)
			stream->small_page_size = listed.page_size;
		if (stream->chunked && stream->size)
			stream->size += CHUNK_COUNT_SIZE;
	}
}

static void get_contents(struct contents *contents)
{
	struct header_reading *reading = contents->reading;
	struct header *header = reading->header;
	struct input *file = &reading->input;
	uint64_t next = input_number(file, 8);

	for (size_t count = 0; next && !file->failed; count++) {
		if (count == MOST_OPTION_SECTIONS)
			input_reject(file, "the sections of options do not end");
		next = get_options(contents, next);
	}

	for (enum header_option id = HEADER_OPTION_HEADERS; id <= HEADER_OPTION_MODULES; id++)
		if (contents->sections[id] && !file->failed)
			get_part(contents, id);

	if (contents->cpus.failed)
		input_fail_memory(file);
	if (contents->cpu_count > HEADER_MAX_CPUS)
		input_reject(file, "the CPU count is impossible");
	if (!reading->map->end)
		input_reject(file, "there is neither a CPU table nor a latency trace");
	header_make_streams(reading, MAX(contents->cpu_count, 1));
	if (!file->failed)
		place_streams(contents);

	/* The option has the top level's clock, which need not be the recorded buffer's. */
	if (contents->clock[0] &&
	    !strstr(header->clocks, text_printf("[%s]", contents->clock).text))
		text_format(header->clocks, sizeof(header->clocks), "[%s]", contents->clock);
}

void header_read_v7(struct header_reading *reading)
{
	struct contents contents = { reading, .unspent = HEADER_MAX_SIZE };
	struct storage *storage = &reading->header->storage;
	struct input *file = &reading->input;
	char name[64], version[64];

	input_string(file, name, sizeof(name));
	input_string(file, version, sizeof(version));
	if (file->failed || compression_find(name, &storage->compression, file->error) < 0) {
		file->failed = true;
		return;
	}

	contents.codec = codec_new(storage->compression);
	if (contents.codec)
		get_contents(&contents);
	else
		input_fail_memory(file);

	codec_free(contents.codec);
	buffer_clear(&contents.cpus);
}
