/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/trace-writer.h"

#include <unistd.h>

#include "base/io.h"
#include "format/bytes.h"
#include "format/chunk.h"

struct trace_writer {
	int fd;
	struct header *header;
	struct codec *codec; /* or NULL */
	uint64_t trailer;    /* its offset */
	uint64_t end;
	uint32_t stream;
	uint32_t chunk_count;
	struct buffer pages;
	struct buffer packed;
};

static int write_at(const struct trace_writer *writer, const struct buffer *bytes, uint64_t offset,
		    struct error *error)
{
	if (bytes->failed)
		return error_no_memory(error);
	if (io_write_at(writer->fd, bytes->data, bytes->size, offset) < 0)
		return error_errno(error, "cannot write the output");
	return 0;
}

/* The trailer's size does not depend on the places in it, so its room is known from the start. */
static int write_header(struct trace_writer *writer, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer bytes = { 0 };
	struct header *header = writer->header;
	uint64_t names;

	if (header_write_metadata(header, writer->fd, &names, NULL) < 0)
		return error_errno(error, "cannot write the output");

	header_encode_names(header, names, &bytes);
	writer->trailer = names + bytes.size;
	header_encode_trailer(header, writer->trailer, &bytes);
	writer->end = round_up(names + bytes.size, header->page_size);
	for (uint32_t i = 0; i < header->stream_count; i++) {
		header->streams[i].offset = writer->end;
		header->streams[i].size = 0;
	}
	return write_at(writer, &bytes, names, error);
}

struct trace_writer *trace_writer_new(int fd, struct header *header, struct error *error)
{
	struct trace_writer *writer = alloc_zeroed(sizeof(*writer), error);

	if (!writer)
		return NULL;

	*writer = (struct trace_writer){ .fd = fd, .header = header };
	if (header->storage.compression)
		writer->codec = codec_new(header->storage.compression);
	if (header->storage.compression && !writer->codec)
		error_no_memory(error);
	else if (write_header(writer, error) == 0)
		return writer;

	trace_writer_free(writer);
	return NULL;
}

void trace_writer_free(struct trace_writer *writer)
{
	if (!writer)
		return;

	codec_free(writer->codec);
	buffer_clear(&writer->pages);
	buffer_clear(&writer->packed);
	free(writer);
}

static int flush_pages(struct trace_writer *writer, struct error *error)
{
	const struct header *header = writer->header;
	struct header_stream *stream = &header->streams[writer->stream];
	const struct buffer *bytes = writer->codec ? &writer->packed : &writer->pages;

	if (writer->pages.failed)
		return error_no_memory(error);
	if (!writer->pages.size)
		return 0;

	if (!stream->size) {
		stream->offset = writer->end;
		stream->size = writer->codec ? CHUNK_COUNT_SIZE : 0;
	}
	if (writer->codec) {
		buffer_truncate(&writer->packed, 0);
		chunk_encode(writer->codec, header->storage.level, header->big_endian,
			     writer->pages.data, writer->pages.size, &writer->packed);
		writer->chunk_count++;
	}
	if (write_at(writer, bytes, stream->offset + stream->size, error) < 0)
		return -1;

	stream->size += bytes->size;
	writer->end = round_up(stream->offset + stream->size, header->page_size);
	buffer_truncate(&writer->pages, 0);
	return 0;
}

static int end_stream(struct trace_writer *writer, struct error *error)
{
	char count[CHUNK_COUNT_SIZE];

	if (flush_pages(writer, error) < 0)
		return -1;
	if (!writer->chunk_count)
		return 0;

	bytes_store(count, writer->chunk_count, sizeof(count), writer->header->big_endian);
	writer->chunk_count = 0;
	return write_at(writer, &(struct buffer){ .data = count, .size = sizeof(count) },
			writer->header->streams[writer->stream].offset, error);
}

int trace_writer_add_page(struct trace_writer *writer, uint32_t stream, const uint8_t *page,
			  struct error *error)
{
	if (stream != writer->stream && end_stream(writer, error) < 0)
		return -1;

	writer->stream = stream;
	buffer_add(&writer->pages, page, writer->header->page_size);
	return writer->pages.size >= CHUNK_USUAL_SIZE ? flush_pages(writer, error) : 0;
}

int trace_writer_finish(struct trace_writer *writer, const struct buffer *text, struct error *error)
{
	CLEANUP(buffer_clear) struct buffer trailer = { 0 };

	if (end_stream(writer, error) < 0)
		return -1;

	writer->header->text_size = text ? text->size : 0;
	header_encode_trailer(writer->header, writer->trailer, &trailer);
	if (text)
		buffer_add(&trailer, text->data, text->size);
	if (write_at(writer, &trailer, writer->trailer, error) < 0)
		return -1;

	if (!text && ftruncate(writer->fd, (off_t)writer->end) < 0)
		return error_errno(error, "cannot write the output");
	return 0;
}
