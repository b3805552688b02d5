/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/input.h"

#include <inttypes.h>

#include "base/io.h"
#include "format/bytes.h"

void input_reject(struct input *input, const char *cause)
{
	if (!input->failed)
		error_set(input->error, "%s at offset %" PRIu64, cause,
			  input->memory ? input->origin : input->position);
	input->failed = true;
}

void input_fail_memory(struct input *input)
{
	error_no_memory(input->error);
	input->failed = true;
}

bool input_has(struct input *input, uint64_t size)
{
	if (size > subtract_or_zero(input->limit, input->position))
		input_reject(input, "the header is cut short");
	return !input->failed;
}

static int read_through_window(struct input *input, void *out, size_t size)
{
	uint64_t at = input->position;

	if (size > sizeof(input->window))
		return io_read_at(input->fd, out, size, at);

	if (at < input->window_start || at + size > input->window_start + input->window_size) {
		input->window_start = at;
		input->window_size = (size_t)MIN(sizeof(input->window), input->limit - at);
		if (io_read_at(input->fd, input->window, input->window_size, at) < 0)
			return -1;
	}

	memcpy(out, input->window + (at - input->window_start), size);
	return 0;
}

void input_bytes(struct input *input, void *out, size_t size)
{
	if (!input_has(input, size)) {
		memset(out, 0, size);
		return;
	}

	if (input->memory) {
		memcpy(out, input->memory + input->position, size);
	} else if (read_through_window(input, out, size) < 0) {
		error_errno(input->error, "cannot read offset %" PRIu64, input->position);
		input->failed = true;
		memset(out, 0, size);
	}
	input->position += size;
}

uint64_t input_number(struct input *input, size_t width)
{
	uint8_t bytes[8];

	input_bytes(input, bytes, width);
	return bytes_load(bytes, width, input->big_endian);
}

void input_string(struct input *input, char *out, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		input_bytes(input, &out[i], 1);
		if (!out[i])
			return;
	}

	out[0] = '\0';
	input_reject(input, "a name does not end");
}

void input_expect(struct input *input, const char *expected)
{
	char found[16];

	input_string(input, found, sizeof(found));
	if (strcmp(found, expected) != 0)
		input_reject(input, "a section has the wrong name");
}

void input_append(struct input *input, uint64_t size, struct buffer *out)
{
	char *room;

	if (!input_has(input, size))
		return;
	if (!out) {
		input->position += size;
		return;
	}

	room = buffer_extend(out, (size_t)size);
	if (room)
		input_bytes(input, room, (size_t)size);
	else
		input_fail_memory(input);
}

void input_section(struct input *input, size_t width, struct buffer *out)
{
	input_append(input, input_number(input, width), out);
}
