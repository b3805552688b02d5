/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * crafted PATH writes a trace with any formats and any bytes in its events, as standard input says.
 *
 *   shape big|little LONG_SIZE PAGE_SIZE BUFFERS   must come first; each buffer has one CPU
 *   format SYSTEM                                  its text follows, up to a line with only "."
 *   symbol LINE | printk LINE | module LINE | compression NAME | version 6|7
 *   page-size BUFFER SIZE                          a multiple of the shape's, in version 7
 *   sizes counted                                  lists and prints sizes as trace-cmd 3.2 does
 *   option SPEC                                    see sample_option(); "|" is a newline
 *   event BUFFER ID VALUE...                       by buffer; a value is SIZE:NUMBER or SIZE=TEXT
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "../support/sample.h"
#include "base/io.h"
#include "format/bytes.h"
#include "format/page-builder.h"
#include "format/trace-writer.h"

#define MOST_BUFFERS 4

static struct stream {
	struct page_layout layout;
	struct page_builder builder;
	struct buffer pages;
	uint8_t page[64 * KIB];
} streams[MOST_BUFFERS];

static struct header header;
static struct page_layout layout;
static uint64_t now = 1000000000;
static bool has_counted_sizes;
static struct error error;

static char *word(char **line)
{
	return *line ? strsep(line, " ") : (errx(2, "a word is missing"), NULL);
}

static uint32_t number(char **line)
{
	return (uint32_t)strtoul(word(line), NULL, 0);
}

static void set_shape(char *line)
{
	struct sample_shape shape = { strcmp(word(&line), "big") == 0, .cpu_count = 1 };

	shape.kernel_long_size = shape.long_size = (uint8_t)number(&line);
	shape.page_size = number(&line);
	shape.further_buffers = (number(&line) - 1) % MOST_BUFFERS;
	sample_header(&shape, &header, &layout);
	buffer_truncate(&header.symbols, 0);
	for (size_t i = 0; i < MOST_BUFFERS; i++) {
		streams[i].layout = layout;
		page_builder_init(&streams[i].builder, &streams[i].layout, streams[i].page);
	}
}

static void set_page_size(char *line)
{
	struct stream *stream = &streams[number(&line) % MOST_BUFFERS];

	stream->layout.size = number(&line);
}

static void add_format(const char *system)
{
	struct buffer text = { 0 };
	char part[1024];

	while (fgets(part, sizeof(part), stdin) && strcmp(part, ".\n") != 0)
		buffer_add_text(&text, part);
	header_add_format(&header, system, &text);
}

static void end_page(struct stream *stream)
{
	if (page_builder_finish(&stream->builder))
		buffer_add(&stream->pages, stream->page, stream->layout.size);
}

static void add_value(struct buffer *data, char *value)
{
	size_t size = strtoul(value, &value, 10);
	char *place = buffer_extend(data, size);

	if (*value == '=')
		strncpy(place, value + 1, size);
	else
		bytes_store(place, strtoull(value + 1, NULL, 0), size, layout.big_endian);
}

static void add_event(char *line)
{
	CLEANUP(buffer_clear) struct buffer data = { 0 };
	struct stream *stream = &streams[number(&line) % MOST_BUFFERS];
	struct trace_event event = { .timestamp = now += 1000 };

	buffer_fill(&data, 0, EVENT_HEAD_SIZE);
	bytes_store(data.data, number(&line), 2, layout.big_endian);
	bytes_store(data.data + 4, SAMPLE_PID, 4, layout.big_endian);
	while (line)
		add_value(&data, word(&line));
	buffer_fill(&data, 0, round_up(data.size, 4) - data.size);

	event.data = (const uint8_t *)data.data;
	event.size = (uint32_t)data.size;
	if (!page_builder_add(&stream->builder, &event)) {
		end_page(stream);
		page_builder_add(&stream->builder, &event);
	}
}

static void add_option(char *spec)
{
	for (char *bar = spec; (bar = strchr(bar, '|'));)
		*bar = '\n';
	sample_option(spec, header.big_endian, &header.other_options);
}

static void obey(const char *verb, char *line)
{
	if (strcmp(verb, "shape") == 0)
		set_shape(line);
	else if (strcmp(verb, "format") == 0)
		add_format(line);
	else if (strcmp(verb, "event") == 0)
		add_event(line);
	else if (strcmp(verb, "option") == 0)
		add_option(line);
	else if (strcmp(verb, "page-size") == 0)
		set_page_size(line);
	else if (strcmp(verb, "sizes") == 0)
		has_counted_sizes = true;
	else if (strcmp(verb, "version") == 0)
		storage_parse_version(&header.storage, line, &error);
	else if (strcmp(verb, "symbol") == 0)
		buffer_printf(&header.symbols, "%s\n", line);
	else if (strcmp(verb, "printk") == 0)
		buffer_printf(&header.printk, "%s\n", line);
	else if (strcmp(verb, "module") == 0)
		buffer_printf(&header.modules, "%s\n", line);
	else if (strcmp(verb, "compression") != 0 ||
		 storage_parse_compression(&header.storage, line, &error) < 0)
		errx(2, "cannot obey %s", verb);
}

static void patch(int fd, uint64_t offset, uint64_t value, size_t width)
{
	uint8_t bytes[sizeof(value)];

	bytes_store(bytes, value, width, layout.big_endian);
	if (io_write_at(fd, bytes, width, offset) < 0)
		err(1, "cannot write");
}

/* A CPU's entry has its offset and size. The page size, a count and the CPU's number precede it. */
static void patch_tables(int fd)
{
	CLEANUP(header_clear) struct header written = { 0 };
	struct header_map map;

	if (header_read(fd, &written, &map, &error) < 0)
		errx(1, "%s", error.message);

	for (uint32_t i = 0; i < written.stream_count; i++) {
		const struct header_stream *stream = &written.streams[i];

		if (streams[i].layout.size != layout.size)
			patch(fd, stream->entry - 12, streams[i].layout.size, 4);
		if (has_counted_sizes) {
			patch(fd, stream->entry + 8, stream->size, 8);
			printf("%" PRIu64 "\n", stream->size);
		}
	}
}

static int write_file(const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	struct trace_writer *writer = trace_writer_new(fd, &header, &error);

	for (uint32_t i = 0; writer && i < header.stream_count; i++) {
		end_page(&streams[i]);
		for (size_t at = 0; at < streams[i].pages.size; at += layout.size)
			trace_writer_add_page(writer, i, (uint8_t *)streams[i].pages.data + at,
					      &error);
	}
	if (error_is_set(&error) || trace_writer_finish(writer, NULL, &error) < 0)
		errx(1, "%s: %s", path, error.message);

	trace_writer_free(writer);
	patch_tables(fd);
	return 0;
}

int main(int argc, char **argv)
{
	static char text[64 * KIB];

	if (argc != 2)
		errx(2, "usage: crafted PATH <SCRIPT");

	while (fgets(text, sizeof(text), stdin)) {
		char *line = strchr(text, ' ');

		if (!line)
			errx(2, "cannot obey %s", text);
		*line++ = '\0';
		line[strcspn(line, "\n")] = '\0';
		obey(text, line);
	}
	return write_file(argv[1]);
}
