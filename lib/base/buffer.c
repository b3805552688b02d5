/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool buffer_grow(struct buffer *buffer, size_t extra)
{
	size_t capacity;
	char *data;

	buffer->failed |= extra > SIZE_MAX / 2 - buffer->size;
	if (buffer->failed)
		return false;

	capacity = MAX(buffer->size + extra + 1, buffer->capacity + buffer->capacity / 2 + 64);
	data = realloc(buffer->data, capacity);
	buffer->failed = !data;
	if (!data)
		return false;

	buffer->data = data;
	buffer->capacity = capacity;
	return true;
}

void buffer_add_number(struct buffer *buffer, uint64_t number, size_t width, char fill)
{
	size_t length = 1;
	char *start, *at;

	for (uint64_t power = 10; length < 20 && number >= power; power *= 10)
		length++;
	if (!(start = buffer_extend(buffer, MAX(length, width))))
		return;

	for (at = start + MAX(length, width); number >= 100; number /= 100) {
		*--at = (char)('0' + number % 100 % 10);
		*--at = (char)('0' + number % 100 / 10);
	}
	do
		*--at = (char)('0' + number % 10);
	while (number /= 10);
	while (at > start)
		*--at = fill;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);

	if (length < 0) {
		buffer->failed = true;
		return;
	}
	buffer_add(buffer, text, (size_t)length);
	free(text);
}

void buffer_add_shell_word(struct buffer *buffer, const char *text)
{
	bool plain = !text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
					"0123456789/._+-")];

	buffer_add_text(buffer, plain ? "" : "'");
	for (const char *at = text; *at; at++)
		buffer_add(buffer, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
	buffer_add_text(buffer, plain ? "" : "'");
}

void buffer_fill(struct buffer *buffer, char byte, size_t count)
{
	char *room = buffer_extend(buffer, count);

	if (room)
		memset(room, byte, count);
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
	if (size >= buffer->size)
		return;

	buffer->size = size;
	buffer->data[size] = '\0';
}

void buffer_drop_front(struct buffer *buffer, size_t size)
{
	if (size >= buffer->size) {
		buffer_clear(buffer);
		return;
	}

	memmove(buffer->data, buffer->data + size, buffer->size - size);
	buffer_truncate(buffer, buffer->size - size);
}

const char *buffer_text(const struct buffer *buffer)
{
	return buffer->data ? buffer->data : "";
}

bool buffer_equal(const struct buffer *a, const struct buffer *b)
{
	return a->size == b->size && memcmp(buffer_text(a), buffer_text(b), a->size) == 0;
}

void buffer_move(struct buffer *to, struct buffer *from)
{
	free(to->data);
	*to = *from;
	*from = (struct buffer){ 0 };
}

void buffer_clear(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}
