/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sample.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/io.h"
#include "base/text.h"
#include "file/part-private.h"
#include "format/bytes.h"

const struct sample_shape usual_shape = { false, 8, 8, 4096, 2, 0 };

void sample_header(const struct sample_shape *shape, struct header *header,
		   struct page_layout *layout)
{
	uint32_t data_offset = 8 + shape->kernel_long_size;
	struct buffer format = { 0 };
	char text[256];

	*header = (struct header){
		.big_endian = shape->big_endian,
		.long_size = shape->long_size,
		.page_size = shape->page_size,
		.clocks = "local [mono] boot\n",
		.uname = "Linux sample 6.1.0 any",
		.version = "sample 1",
		.trace_id = 0x1122334455667788,
	};

	text_format(text, sizeof(text),
		    "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
		    "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
		    "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
		    "\tfield: char data;\toffset:%u;\tsize:%u;\tsigned:1;\n",
		    shape->kernel_long_size, data_offset, shape->page_size - data_offset);
	buffer_add_text(&header->header_page, text);
	buffer_add_text(&header->header_event, "# compressed entry header\n");
	buffer_add_text(&header->symbols, "ffffffff81000000 T _stext\n");
	buffer_add_text(&header->names, "42 sample\n");

	buffer_add_text(&format,
			"name: tick\nID: 7\nformat:\n"
			"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
			"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
			"\tfield:int number;\toffset:8;\tsize:4;\tsigned:1;\n\n"
			"print fmt: \"number=%d\", REC->number\n");
	header_add_format(header, "sample", &format);

	for (uint32_t i = 0; i < shape->further_buffers; i++) {
		text_format(text, sizeof(text), "%.*s", (int)i + 1, "abcdefghijklmnop");
		strlist_add(&header->buffers, text);
	}

	if (header_set_cpu_count(header, shape->cpu_count) < 0 ||
	    !page_layout_parse(header->header_page.data, shape->big_endian, layout))
		errx(1, "cannot make a sample header");
}

static void put(const struct page_layout *layout, uint64_t value, size_t width, struct buffer *out)
{
	bytes_store(buffer_extend(out, width), value, width, layout->big_endian);
}

static void put_record(const struct page_layout *layout, uint32_t type, uint32_t delta,
		       struct buffer *out)
{
	put(layout, layout->big_endian ? type << 27 | delta : delta << 5 | type, 4, out);
}

static void put_event(const struct page_layout *layout, uint32_t number, struct buffer *out)
{
	put(layout, SAMPLE_EVENT_ID, 2, out);
	put(layout, 0, 2, out);
	put(layout, SAMPLE_PID, 4, out);
	put(layout, number, 4, out);
}

void sample_page(const struct page_layout *layout, uint64_t time, struct buffer *out)
{
	size_t start = out->size;

	put(layout, time, 8, out);
	put(layout, 0, layout->commit_size, out);
	for (uint32_t i = 0; i < SAMPLE_EVENTS_IN_A_PAGE - 1; i++) {
		put_record(layout, 3, i ? 10 : 0, out);
		put_event(layout, i, out);
	}

	/* A discarded event, a time extension of 2^27 + 1, and a long event. */
	put_record(layout, 29, 1, out);
	put(layout, 8, 4, out);
	put(layout, 0, 4, out);
	put_record(layout, 30, 1, out);
	put(layout, 1, 4, out);
	put_record(layout, 0, 0, out);
	put(layout, 4 + 12 + 200, 4, out);
	put_event(layout, SAMPLE_EVENTS_IN_A_PAGE - 1, out);
	buffer_fill(out, 'x', 200);

	bytes_store(out->data + start + 8, out->size - start - layout->data_offset,
		    layout->commit_size, layout->big_endian);
	buffer_fill(out, 0, start + layout->size - out->size);
}

void sample_option(const char *spec, bool big_endian, struct buffer *options)
{
	const struct page_layout order = { .big_endian = big_endian };
	struct buffer payload = { 0 };
	char *rest;

	put(&order, strtoul(spec, &rest, 10), 2, options);
	if (*rest == '=')
		buffer_add(&payload, rest + 1, strlen(rest));

	while (*rest == ':' || *rest == ',') {
		uint64_t number = strtoull(rest + 1, &rest, 0);

		put(&order, number, *rest == 'w' ? 4 : 8, &payload);
		rest += *rest == 'w';
	}

	put(&order, payload.size, 4, options);
	buffer_add(options, payload.data, payload.size);
	buffer_clear(&payload);
}

static void put_trailer(const struct header *header, const struct buffer *options,
			struct buffer *out)
{
	const size_t before_options = sizeof(uint32_t) + HEADER_TAG_SIZE;
	struct buffer trailer = { 0 };

	header_encode_trailer(header, out->size + options->size, &trailer);
	buffer_add(out, trailer.data, before_options);
	buffer_add(out, buffer_text(options), options->size);
	buffer_add(out, trailer.data + before_options, trailer.size - before_options);
	buffer_clear(&trailer);
}

uint64_t sample_file(const struct sample_shape *shape, struct buffer *out)
{
	return sample_file_with(shape, &(struct buffer){ 0 }, out);
}

uint64_t sample_file_with(const struct sample_shape *shape, const struct buffer *options,
			  struct buffer *out)
{
	struct page_layout layout;
	struct header header;
	uint64_t at, pages = 0;
	size_t trailer;

	sample_header(shape, &header, &layout);
	header_encode_metadata(&header, out);
	header_encode_names(&header, out->size, out);
	trailer = out->size;
	put_trailer(&header, options, out);

	at = round_up(out->size, layout.size);
	for (uint32_t i = 0; i < header.stream_count; i++) {
		header.streams[i].offset = at;
		header.streams[i].size = (uint64_t)(i % 3 + 1) * layout.size;
		at += header.streams[i].size;
	}

	buffer_truncate(out, trailer);
	put_trailer(&header, options, out);
	buffer_fill(out, 0, (size_t)header.streams[0].offset - out->size);
	for (uint32_t i = 0; i < header.stream_count; i++)
		for (uint32_t page = 0; page <= i % 3; page++, pages++)
			sample_page(&layout, (page + 1) * GIB, out);

	header_clear(&header);
	return pages * SAMPLE_EVENTS_IN_A_PAGE;
}

static int add_pages(struct part *part, struct stream *stream, uint32_t count, struct error *error)
{
	struct buffer pages = { 0 };
	int result;

	for (uint32_t i = 0; i < count; i++)
		sample_page(&part->layout, stream->offset + (i + 1) * GIB, &pages);

	stream->size = pages.size;
	result = io_write_at(part->fd, pages.data, pages.size, stream->offset);
	buffer_clear(&pages);
	return result < 0 ? part_error(part, "write", error) :
			    part_count_events(part, stream, error);
}

struct part *sample_part(const char *path, uint64_t max_size, uint32_t pages,
			 struct progress *progress)
{
	static const struct credentials root = { 0 };
	struct header header = { 0 };
	struct part_setup setup = { .dir_fd = -1,
				    .path = path,
				    .owner = &root,
				    .progress = progress,
				    .description = &header,
				    .max_size = max_size };
	struct error error;
	struct part *part;

	sample_header(&usual_shape, &header, &setup.layout);
	part = part_new(&setup, &error);
	if (!part)
		errx(1, "%s", error.message);

	names_set(part_names(part), SAMPLE_PID, "sample", 1);
	if (part_create(part, (struct metadata_view){ .header = &header }, &error) < 0 ||
	    add_pages(part, &part->streams[0], pages, &error) < 0 ||
	    add_pages(part, &part->streams[1], pages, &error) < 0 ||
	    part_sync_pages(part, &error) < 0 || part_update_header(part, false, &error) < 0)
		errx(1, "%s", error.message);

	header_clear(&header);
	return part;
}

int sample_descriptor(const void *data, size_t size)
{
	int fd = memfd_create("sample", MFD_CLOEXEC);

	if (fd < 0 || io_write(fd, data, size) < 0)
		err(1, "cannot make a file in memory");
	return fd;
}

int sample_set_open(struct sample_set *sample, const void *data, size_t size, unsigned int flags,
		    struct error *error)
{
	CLEANUP(io_close) int fd = sample_descriptor(data, size);

	*sample = (struct sample_set){ 0 };
	if (sources_add(&sample->sources, text_printf("/proc/self/fd/%d", fd).text, "sample", 0,
			error) == 0)
		sample->set = trace_set_open(&sample->sources, &(struct range){ .to = UINT64_MAX },
					     flags, error);
	return sample->set ? 0 : -1;
}

void sample_set_close(struct sample_set *sample)
{
	trace_set_close(sample->set);
	sources_clear(&sample->sources);
}
