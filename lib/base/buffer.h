/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A growable byte array. A failed allocation is remembered and makes later additions do nothing, so
 * a caller adds many pieces and checks once. The data is always followed by a NUL.
 */
#ifndef FLYREC_BASE_BUFFER_H
#define FLYREC_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "base/macros.h"

struct buffer {
	char *data;
	size_t size;
	size_t capacity;
	bool failed;
};

/* For buffer_room(). Returns false once the buffer has failed. */
bool buffer_grow(struct buffer *buffer, size_t extra);

/* Room for at most @size more bytes, or NULL. The caller fills it, and calls buffer_end_at(). */
static inline char *buffer_room(struct buffer *buffer, size_t size)
{
	if ((buffer->failed || size >= buffer->capacity - buffer->size) &&
	    !buffer_grow(buffer, size))
		return NULL;
	return buffer->data + buffer->size;
}

static inline void buffer_end_at(struct buffer *buffer, char *end)
{
	buffer->size = (size_t)(end - buffer->data);
	*end = '\0';
}

/* Adds @size bytes for the caller to fill in. Returns NULL once the buffer has failed. */
static inline char *buffer_extend(struct buffer *buffer, size_t size)
{
	char *room = buffer_room(buffer, size);

	if (room)
		buffer_end_at(buffer, room + size);
	return room;
}

static inline void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
	char *room = buffer_extend(buffer, size);

	if (room && size)
		memcpy(room, data, size);
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

/* In decimal, and right-aligned in @width with @fill. Many times quicker than buffer_printf(). */
void buffer_add_number(struct buffer *buffer, uint64_t number, size_t width, char fill);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

/* Adds @text so that a shell reads it as one word: in quotes, if it needs them. */
void buffer_add_shell_word(struct buffer *buffer, const char *text);

void buffer_fill(struct buffer *buffer, char byte, size_t count);
void buffer_truncate(struct buffer *buffer, size_t size);

/* Removes the first @size bytes, and frees the memory if they were all. */
void buffer_drop_front(struct buffer *buffer, size_t size);

/* The contents as a string; never NULL. */
const char *buffer_text(const struct buffer *buffer);

bool buffer_equal(const struct buffer *a, const struct buffer *b);

/* Frees what @to held, hands it the contents of @from and leaves @from empty. */
void buffer_move(struct buffer *to, struct buffer *from);

void buffer_clear(struct buffer *buffer);

#endif
