/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Reads numbers, strings and counted bytes from a file or from memory that cannot be trusted. After
 * the first error every read gives zeros, so a parser checks only in its loops.
 */
#ifndef FLYREC_FORMAT_INPUT_H
#define FLYREC_FORMAT_INPUT_H

#include "base/buffer.h"
#include "base/error.h"

#define INPUT_WINDOW_SIZE 4096

struct input {
	int fd;
	const char *memory; /* or NULL, to read @fd */
	uint64_t origin;    /* the file offset that messages name for @memory */
	uint64_t position;
	uint64_t limit;
	bool big_endian;
	bool failed;
	struct error *error;

	uint64_t window_start; /* saves a system call for each small field */
	size_t window_size;
	char window[INPUT_WINDOW_SIZE];
};

void input_reject(struct input *input, const char *cause);
void input_fail_memory(struct input *input);

/* Rejects the input unless @size bytes are left. Returns whether all is still well. */
bool input_has(struct input *input, uint64_t size);

void input_bytes(struct input *input, void *out, size_t size);
uint64_t input_number(struct input *input, size_t width);
void input_string(struct input *input, char *out, size_t size);
void input_expect(struct input *input, const char *expected);

/* Appends @size bytes to @out, or skips them if that is NULL. */
void input_append(struct input *input, uint64_t size, struct buffer *out);

/* Likewise, for bytes that follow their count of @width bytes. */
void input_section(struct input *input, size_t width, struct buffer *out);

#endif
