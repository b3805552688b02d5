/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "format/bytes.h"
#include "format/header.h"

/* Trace Compass refuses a file in which either section is empty. */
#define NO_SYMBOLS "0000000000000001 t no_symbols\n"
#define NO_PRINTK "0x1 : \"no formats\"\n"

struct encoder {
	struct buffer *out;
	bool big_endian;
};

static void put_number(const struct encoder *encoder, uint64_t value, size_t width)
{
	char *room = buffer_extend(encoder->out, width);

	if (room)
		bytes_store(room, value, width, encoder->big_endian);
}

static void put_string(const struct encoder *encoder, const char *text)
{
	buffer_add(encoder->out, text, strlen(text) + 1);
}

static void put_section(const struct encoder *encoder, size_t width, const char *data, size_t size)
{
	put_number(encoder, size, width);
	buffer_add(encoder->out, data, size);
}

static void put_table(const struct encoder *encoder, const struct buffer *text,
		      const char *if_empty)
{
	if (text->size)
		put_section(encoder, 4, text->data, text->size);
	else
		put_section(encoder, 4, if_empty, strlen(if_empty));
}

static void put_system(const struct encoder *encoder, const struct header *header,
		       const char *system)
{
	uint32_t count = 0;

	for (size_t i = 0; i < header->format_count; i++)
		count += strcmp(header->formats[i].system, system) == 0;

	put_number(encoder, count, 4);
	for (size_t i = 0; i < header->format_count; i++) {
		const struct event_format *format = &header->formats[i];

		if (strcmp(format->system, system) == 0)
			put_section(encoder, 8, format->text.data, format->text.size);
	}
}

static bool opens_named_system(const struct header *header, size_t index)
{
	const char *system = header->formats[index].system;

	return strcmp(system, HEADER_FTRACE_SYSTEM) != 0 &&
	       (index == 0 || strcmp(system, header->formats[index - 1].system) != 0);
}

static void put_formats(const struct encoder *encoder, const struct header *header)
{
	uint32_t systems = 0;

	put_system(encoder, header, HEADER_FTRACE_SYSTEM);

	for (size_t i = 0; i < header->format_count; i++)
		systems += opens_named_system(header, i);

	put_number(encoder, systems, 4);
	for (size_t i = 0; i < header->format_count; i++) {
		if (opens_named_system(header, i)) {
			put_string(encoder, header->formats[i].system);
			put_system(encoder, header, header->formats[i].system);
		}
	}
}

void header_encode_front(const struct header *header, struct buffer *out)
{
	const struct encoder encoder = { out, header->big_endian };

	buffer_add_text(out, HEADER_MAGIC);
	put_string(&encoder, "6");
	put_number(&encoder, header->big_endian, 1);
	put_number(&encoder, header->long_size, 1);
	put_number(&encoder, header->page_size, 4);

	put_string(&encoder, "header_page");
	put_section(&encoder, 8, header->header_page.data, header->header_page.size);
	put_string(&encoder, "header_event");
	put_section(&encoder, 8, header->header_event.data, header->header_event.size);

	put_formats(&encoder, header);
	put_table(&encoder, &header->symbols, NO_SYMBOLS);
	put_table(&encoder, &header->printk, NO_PRINTK);
}

void header_encode_names(const struct header *header, struct buffer *out)
{
	const struct encoder encoder = { out, header->big_endian };

	put_section(&encoder, 8, header->names.data, header->names.size);
}

static void put_text_option(const struct encoder *encoder, enum header_option id, const char *text)
{
	if (!*text)
		return;

	put_number(encoder, id, 2);
	put_section(encoder, 4, text, strlen(text) + 1);
}

static void put_options(const struct encoder *encoder, const struct header *header)
{
	put_string(encoder, HEADER_TAG_OPTIONS);
	for (uint32_t cpu = 0; cpu < header->cpu_count; cpu++)
		put_text_option(encoder, HEADER_OPTION_CPUSTAT, header->cpus[cpu].stats);

	put_text_option(encoder, HEADER_OPTION_TRACECLOCK, header->clocks);
	put_text_option(encoder, HEADER_OPTION_UNAME, header->uname);
	put_text_option(encoder, HEADER_OPTION_VERSION, header->version);

	put_number(encoder, HEADER_OPTION_TRACEID, 2);
	put_number(encoder, sizeof(header->trace_id), 4);
	put_number(encoder, header->trace_id, sizeof(header->trace_id));

	put_number(encoder, HEADER_OPTION_END, 2);
}

/* Readers expect "[clock]" after the CPU table whenever the clock option is there. */
static void put_clock_in_use(const struct encoder *encoder, const char *clocks)
{
	const char *start = strchrnul(clocks, '[');
	const char *end = strchr(start, ']');

	if (*clocks)
		put_section(encoder, 8, start, end ? (size_t)(end - start) + 1 : 0);
}

size_t header_encode_trailer(const struct header *header, struct buffer *out)
{
	const struct encoder encoder = { out, header->big_endian };
	size_t start = out->size, table;

	put_number(&encoder, header->cpu_count, 4);
	put_options(&encoder, header);

	put_string(&encoder, HEADER_TAG_FLYRECORD);
	table = out->size - start;
	for (uint32_t cpu = 0; cpu < header->cpu_count; cpu++) {
		put_number(&encoder, header->cpus[cpu].offset, 8);
		put_number(&encoder, header->cpus[cpu].size, 8);
	}

	put_clock_in_use(&encoder, header->clocks);
	return table;
}
