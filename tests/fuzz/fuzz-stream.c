/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * An input that begins like a stream is one. No fuzzer would guess its checksums, so any other is a
 * list of steps: each sends a sound message, or first does a harm to it.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../support/sample-stream.h"
#include "base/io.h"
#include "base/text.h"
#include "format/bytes.h"
#include "format/survey.h"
#include "fuzz.h"

#define STEP_SIZE 8
#define MOST_STEPS 64

static void harm(struct buffer *contents, const uint8_t *step)
{
	size_t at = bytes_load(step + 2, 2, false) % (contents->size + 1),
	       width = step[0] / 16 % 4 + 1U;

	if (step[0] >= 224)
		buffer_truncate(contents, at);
	else if (step[0] >= 192)
		buffer_add(contents, step + 4, width);
	else if (step[0] >= 128 && at + width <= contents->size)
		memcpy(contents->data + at, step + 4, width);
}

static void take_steps(struct sample_stream *stream, const uint8_t *steps, size_t count)
{
	for (const uint8_t *step = steps; count--; step += STEP_SIZE) {
		CLEANUP(buffer_clear) struct buffer contents = { 0 };
		enum message_type type =
			step[0] % 16 < MESSAGE_TYPES ? step[0] % 16 : MESSAGE_PAGES;

		sample_stream_contents(stream, type, step[1] % 16, &contents);
		harm(&contents, step);
		sample_stream_put(stream, type, step[1] % 16, &contents);
	}
}

/* Whatever has come, a file is where it was asked for, can be read, and has what it claims. */
static void check_file(struct progress *result, const char *directory)
{
	CLEANUP(io_close) int fd = -1;
	struct survey survey = { 0 };
	struct status status = progress_get(result);

	require(status.state == STATE_COMPLETE);
	require(text_starts_with(status.file, text_printf("%s/t", directory).text));
	require(path_name(status.file) == status.file + strlen(directory) + 1);

	fd = open(status.file, O_RDONLY | O_CLOEXEC);
	require(survey_file(&survey, fd, NULL, IGNORE_ERROR) == 0);
	require(status.latency || survey.fault_count || survey.events == status.total.events);
	survey_clear(&survey);
}

static void receive(const void *bytes, size_t size, uint8_t choice)
{
	static const char *const options[][5] = {
		{ NULL },
		{ "rotate-size", "64K", NULL },
		{ "compression", "any", NULL },
		{ "max-size", "320K", NULL },
	};
	char directory[] = "/dev/shm/flyrec-fuzz-XXXXXX";
	struct progress *progress;
	struct notice notice;

	require(mkdtemp(directory));
	progress = sample_receive(bytes, size, directory, options[choice % ARRAY_SIZE(options)]);
	while (progress_take_notice(progress, &notice)) {
		if (notice.file)
			check_file(notice.file, directory);
		progress_free(notice.file);
	}
	progress_free(progress);
	sample_remove_directory(directory);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sample_shape shape = usual_shape;
	struct sample_stream stream;

	if (!size || data[0] == (uint8_t)STREAM_MAGIC[0]) {
		receive(data, size, 0);
		return 0;
	}

	shape.big_endian = data[0] & 4;
	shape.further_buffers = data[0] >> 3 & 1;
	sample_stream_init(&stream, &shape, data[0] & 16);
	if (data[0] & 32)
		sample_stream_begin(&stream);
	take_steps(&stream, data + 1, MIN((size - 1) / STEP_SIZE, MOST_STEPS));
	receive(buffer_text(&stream.bytes), stream.bytes.size, data[0]);
	sample_stream_clear(&stream);
	return 0;
}
