/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "config/ini-file.h"

#include <ctype.h>
#include <string.h>

#include "base/mistakes.h"
#include "base/text.h"

#define LONGEST_LINE 16384
#define BLANKS " \t\v\f"
#define UTF8_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

struct ini_line {
	const struct ini_listener *listener;
	char place[PATH_MAX + 16];
	char text[LONGEST_LINE + 1];
};

static char *trim(char *text)
{
	size_t length;

	text += strspn(text, BLANKS);
	for (length = strlen(text); length && strchr(BLANKS, text[length - 1]);)
		text[--length] = '\0';
	return text;
}

static void to_lower_case(char *text)
{
	for (; *text; text++)
		*text = (char)tolower((unsigned char)*text);
}

/* A comment begins with '#' or ';' at the start of the line or after a blank, outside quotes. */
static void drop_comment(char *text)
{
	bool quoted = false;

	for (char *at = text; *at; at++) {
		quoted ^= *at == '"';
		if (!quoted && (*at == '#' || *at == ';') &&
		    (at == text || strchr(BLANKS, at[-1]))) {
			*at = '\0';
			return;
		}
	}
}

/* Text that was copied from a web page has no-break spaces. Those in quotes are kept. */
static void plain_spaces(char *text)
{
	bool quoted = false;
	char *out = text;

	for (; *text; text++) {
		quoted ^= *text == '"';
		if (!quoted && text_starts_with(text, NO_BREAK_SPACE))
			*++text = ' ';
		*out++ = *text;
	}
	*out = '\0';
}

static int take_section(struct ini_line *line, char *text, struct error *error)
{
	char *kind, *name;

	if (!text_ends_with(text, "]"))
		return line->listener->section(line->listener->context, "", "", error);

	text[strlen(text) - 1] = '\0';
	kind = trim(text + 1);
	name = kind + strcspn(kind, BLANKS);
	if (*name)
		*name++ = '\0';

	to_lower_case(kind);
	return line->listener->section(line->listener->context, kind, trim(name), error);
}

static int take_pair(struct ini_line *line, char *text, struct error *error)
{
	char *separator = text + strcspn(text, "=:"), *key, *value;
	size_t length;

	/* Events have a ':' in their names, so one before the '=' means that the key is missing. */
	if (*separator != '=' || separator == text)
		return error_usage(error, "expected KEY = VALUE, a [section] or a comment");

	*separator = '\0';
	key = trim(text + (text_starts_with(text, UTF8_MARK) ? strlen(UTF8_MARK) : 0));
	to_lower_case(key);
	value = trim(separator + 1);
	length = strlen(value);

	/* Quotes around the whole value keep its blanks and comment signs. */
	if (length >= 2 && value[0] == '"' && strchr(value + 1, '"') == value + length - 1) {
		value[length - 1] = '\0';
		value++;
	}
	return line->listener->key(line->listener->context, line->place, key, value, error);
}

static int take_line(struct ini_line *line, const char *start, size_t length, struct error *error)
{
	char *text;

	while (length && *start && strchr(BLANKS, *start)) {
		start++;
		length--;
	}

	if (memchr(start, '\0', length))
		return error_usage(error, "the line holds a NUL byte");
	if (length && (*start == '#' || *start == ';'))
		return 0;
	if (length > LONGEST_LINE)
		return error_usage(error, "the line is longer than %d bytes", LONGEST_LINE);

	memcpy(line->text, start, length);
	line->text[length] = '\0';
	plain_spaces(line->text);
	drop_comment(line->text);
	text = trim(line->text);

	if (*text == '[')
		return take_section(line, text, error);
	return *text ? take_pair(line, text, error) : 0;
}

int ini_file_parse(const char *file, const struct buffer *text, const struct ini_listener *listener,
		   struct error *error)
{
	const char *at = buffer_text(text), *end = at + text->size;
	struct ini_line line = { .listener = listener };
	struct mistakes mistakes = { 0 };

	if (text_starts_with(at, "\xff\xfe") || text_starts_with(at, "\xfe\xff"))
		return error_usage(error, "%s:1: the file is UTF-16; save it as UTF-8", file);

	for (unsigned int number = 1; at < end; number++) {
		struct error mistake;
		const char *line_end;

		/* Concatenated files can have a byte-order mark in the middle. */
		if (text_starts_with(at, UTF8_MARK))
			at += strlen(UTF8_MARK);
		for (line_end = at; line_end < end && *line_end != '\n' && *line_end != '\r';)
			line_end++;

		text_format(line.place, sizeof(line.place), "%s:%u: ", file, number);
		if (take_line(&line, at, (size_t)(line_end - at), &mistake) < 0)
			mistakes_add_at(&mistakes, line.place, &mistake);
		at = line_end + (line_end < end) + text_starts_with(line_end, "\r\n");
	}

	return mistakes_report(&mistakes, error);
}
