/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define LONGEST_SUGGESTION 127

bool text_format(char *out, size_t size, const char *format, ...)
{
	va_list args;
	int length;

	va_start(args, format);
	length = vsnprintf(out, size, format, args);
	va_end(args);
	return length >= 0 && (size_t)length < size;
}

struct formatted text_printf(const char *format, ...)
{
	struct formatted out;

	TEXT_FROM_ARGUMENTS(out.text, format);
	return out;
}

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);

	return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

struct formatted path_directory(const char *path)
{
	return text_printf("%.*s", (int)(path_name(path) - path), path);
}

/* Returns a UTF-8 character's length, or 0 if invalid. mbrtowc() would need a UTF-8 locale. */
static size_t decode(const char *text, uint32_t *point)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length = 0;

	while (bytes[0] & (0x80U >> length))
		length++;

	*point = bytes[0] & (0x7fU >> length);
	if (length == 0)
		return 1;
	if (length == 1 || length > 4)
		return 0;

	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*point = *point << 6 | (bytes[i] & 0x3fU);
	}

	if (*point < smallest[length] || *point > 0x10ffff || (*point >= 0xd800 && *point < 0xe000))
		return 0;
	return length;
}

bool text_is_utf8(const char *text)
{
	uint32_t point;

	for (size_t length; *text; text += length) {
		length = decode(text, &point);
		if (!length)
			return false;
	}

	return true;
}

static bool is_control(uint32_t point)
{
	return point < 0x20 || (point >= 0x7f && point < 0xa0);
}

static void replace_unfit(char *text, bool controls_too)
{
	while (*text) {
		uint32_t point;
		size_t length = decode(text, &point);

		if (!length || (controls_too && is_control(point)))
			*text++ = '?';
		else
			text += length;
	}
}

void text_repair_utf8(char *text)
{
	replace_unfit(text, false);
}

void text_make_printable(char *text)
{
	replace_unfit(text, true);
}

void text_escape(const char *text, struct buffer *out)
{
	while (*text) {
		uint32_t point;
		size_t length = decode(text, &point);

		if (length && !is_control(point)) {
			buffer_add(out, text, length);
			text += length;
		} else {
			buffer_printf(out, "\\x%02x", (unsigned char)*text++);
		}
	}
}

bool text_next_line(const char *text, struct line *line)
{
	const char *start = line->start ? line->start + line->length : text;

	if (line->start && *start)
		start++;

	*line = (struct line){ start, (int)(strchrnul(start, '\n') - start) };
	return *start != '\0';
}

const char *environment_or(const char *variable, const char *fallback)
{
	const char *value = secure_getenv(variable);

	return value && *value ? value : fallback;
}

bool text_find_number(const char *text, const char *label, uint64_t *value)
{
	for (const char *at = strstr(text, label); at; at = strstr(at + 1, label)) {
		const char *number = at + strlen(label);

		if ((at == text || at[-1] == '\n') && isdigit((unsigned char)*number)) {
			*value = strtoull(number, NULL, 10);
			return true;
		}
	}

	return false;
}

static size_t edit_distance(const char *a, const char *b, size_t b_length)
{
	size_t row[LONGEST_SUGGESTION + 1];

	for (size_t j = 0; j <= b_length; j++)
		row[j] = j;

	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= b_length; j++) {
			bool differs =
				tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]);
			size_t replace = diagonal + differs;

			diagonal = row[j];
			row[j] = MIN(replace, MIN(row[j], row[j - 1]) + 1);
		}
	}

	return row[b_length];
}

bool suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t length = strlen(candidate);
	size_t tolerated = length < 5 ? 1 : 2;
	size_t distance;

	if (length > LONGEST_SUGGESTION || strlen(suggestion->typed) > length + tolerated)
		return false;

	distance = edit_distance(suggestion->typed, candidate, length);
	if (distance > tolerated || (suggestion->best && distance >= suggestion->distance))
		return false;

	suggestion->best = candidate;
	suggestion->distance = distance;
	return true;
}
