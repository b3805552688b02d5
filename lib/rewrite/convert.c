/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "rewrite/convert.h"

#include "format/trace-writer.h"

struct copy {
	struct source_file *source;
	struct header header;
	struct trace_writer *writer;
	const struct meter *meter;
	struct unpacker unpacker;
	uint64_t done;
};

static int blame_source(const struct copy *copy, const struct error *cause, struct error *error)
{
	return error_set(error, "%s: %s", copy->source->name, cause->message);
}

static int copy_stream(struct copy *copy, uint32_t stream, struct error *error)
{
	const struct trace *trace = &copy->source->trace;
	CLEANUP(page_reader_close) struct page_reader pages;
	const uint8_t *page;
	struct error cause;
	int found;

	page_reader_open(&pages, trace, stream, &copy->unpacker);
	while ((found = page_reader_next(&pages, &page, &cause)) > 0) {
		if (trace_writer_add_page(copy->writer, stream, page, error) < 0)
			return -1;
		meter_show(copy->meter, copy->done + page_reader_progress(&pages), trace->size);
	}

	copy->done += page_reader_progress(&pages);
	return found < 0 ? blame_source(copy, &cause, error) : 0;
}

static int copy_all(struct copy *copy, const struct storage *storage, int fd, struct error *error)
{
	const struct trace *trace = &copy->source->trace;
	struct header *header = &copy->header;
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	struct error cause;

	if (trace_check_whole(trace, &cause) < 0 || trace_read_header(trace, header, &cause) < 0 ||
	    (header->latency && page_reader_read_text(trace, &text, &cause) < 0))
		return blame_source(copy, &cause, error);
	if (header_is_partial(header))
		return error_set(error,
				 "%s is a partial file; use `flyrec cut` or `flyrec recover`",
				 copy->source->name);

	header->storage = *storage;
	header->text_size = text.size;
	copy->writer = trace_writer_new(fd, header, error);
	if (!copy->writer)
		return -1;

	for (uint32_t stream = 0; stream < header->stream_count; stream++)
		if (copy_stream(copy, stream, error) < 0)
			return -1;
	return trace_writer_finish(copy->writer, header->latency ? &text : NULL, error);
}

int convert_trace(struct sources *sources, const struct storage *storage, int fd,
		  const struct meter *meter, struct error *error)
{
	struct copy copy = { .source = sources->files[0], .meter = meter };
	int result = copy_all(&copy, storage, fd, error);

	if (copy.header.btf.size && !storage->compression)
		sources_warn(sources, "the BTF for function arguments is left out: "
				      "only a compressed file holds it");
	trace_writer_free(copy.writer);
	unpacker_clear(&copy.unpacker);
	header_clear(&copy.header);
	return result;
}
