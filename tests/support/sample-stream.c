/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sample-stream.h"

#include <err.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "options/options.h"
#include "stream/receiver.h"

#define PAGE_SPAN (UINT64_C(1) << 28)

static int append(void *bytes, const void *data, size_t size, UNUSED struct error *error)
{
	buffer_add(bytes, data, size);
	return 0;
}

void sample_stream_init(struct sample_stream *stream, const struct sample_shape *shape,
			bool compressed)
{
	const struct storage storage = { .compression =
						 compressed ? COMPRESSION_ZSTD : COMPRESSION_NONE,
					 .level = 1 };

	*stream = (struct sample_stream){ .time = PAGE_SPAN };
	sample_header(shape, &stream->metadata, &stream->layout);
	stream->counts = calloc(stream->metadata.stream_count, sizeof(*stream->counts));
	stream->writer = frame_writer_new(&storage, append, &stream->bytes, IGNORE_ERROR);
	if (!stream->counts || !stream->writer ||
	    header_copy_description(&stream->file, &stream->metadata) < 0)
		errx(1, "cannot make a sample stream");

	for (uint32_t index = 0; index < stream->file.stream_count; index++)
		stream->counts[index].lost_exact = true;
}

void sample_stream_clear(struct sample_stream *stream)
{
	header_clear(&stream->metadata);
	header_clear(&stream->file);
	frame_writer_free(stream->writer);
	buffer_clear(&stream->bytes);
	free(stream->counts);
}

void sample_stream_contents(struct sample_stream *stream, enum message_type type, uint16_t argument,
			    struct buffer *out)
{
	switch (type) {
	case MESSAGE_METADATA:
		description_encode(&stream->file, stream->counts, &stream->metadata, out);
		break;
	case MESSAGE_BEGIN:
	case MESSAGE_CHECKPOINT:
	case MESSAGE_END:
		description_encode(&stream->file, stream->counts, NULL, out);
		break;
	case MESSAGE_NAMES:
		buffer_add_text(out, "42 sample\n");
		break;
	case MESSAGE_TGIDS:
		buffer_add_text(out, "42 42\n");
		break;
	case MESSAGE_PAGES:
		sample_page(&stream->layout, stream->time += PAGE_SPAN, out);
		stream->counts[argument % stream->file.stream_count].events +=
			SAMPLE_EVENTS_IN_A_PAGE;
		break;
	default:
		break;
	}
}

void sample_stream_put(struct sample_stream *stream, enum message_type type, uint16_t argument,
		       const struct buffer *contents)
{
	CLEANUP(buffer_clear) struct buffer sound = { 0 };

	if (!contents) {
		sample_stream_contents(stream, type, argument, &sound);
		contents = &sound;
	}
	frame_writer_put(
		stream->writer,
		&(struct message){ type, argument, contents->data, .size = contents->size },
		IGNORE_ERROR);
}

void sample_stream_begin(struct sample_stream *stream)
{
	sample_stream_put(stream, MESSAGE_GREETING, 0, NULL);
	sample_stream_put(stream, MESSAGE_METADATA, 0, NULL);
	sample_stream_put(stream, MESSAGE_NAMES, NAMES_ARE_ALL, NULL);
	sample_stream_put(stream, MESSAGE_BEGIN, 0, NULL);
}

void sample_stream_end(struct sample_stream *stream)
{
	sample_stream_put(stream, MESSAGE_END, 0, NULL);
	sample_stream_put(stream, MESSAGE_GOODBYE, 0, NULL);
}

struct progress *sample_receive(const void *bytes, size_t size, const char *directory,
				const char *const *options)
{
	CLEANUP(settings_clear) struct settings settings;
	CLEANUP(io_close) int fd = sample_descriptor(bytes, size);
	struct formatted state_dir = text_printf("%s/state", directory);
	struct error error;
	const struct inbox_setup setup = { &settings, false, state_dir.text,
					   .progress = progress_new(STATE_STARTING, NULL, NULL,
								    &error) };
	struct receiver *receiver;

	settings_init(&settings);
	settings.min_free = 0;
	option_apply(&settings, "output", text_printf("%s/t.dat", directory).text, &error);
	for (; *options; options += 2)
		if (option_apply(&settings, options[0], options[1], &error) < 0)
			errx(1, "%s", error.message);

	receiver = receiver_new(&setup, &error);
	if (!receiver || lseek(fd, 0, SEEK_SET) < 0)
		errx(1, "cannot receive: %s", error.message);
	receiver_run(receiver, fd);
	receiver_free(receiver);
	return setup.progress;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind,
			UNUSED struct FTW *place)
{
	return remove(path);
}

void sample_remove_directory(const char *directory)
{
	if (nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS) < 0)
		err(1, "cannot remove %s", directory);
}
