/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Text that came from users, files or the kernel. */
#ifndef FLYREC_BASE_TEXT_H
#define FLYREC_BASE_TEXT_H

#include <limits.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/macros.h"

/* Formats into a fixed array. Returns false if the text was cut to fit. */
bool text_format(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3);

/* In a function like printf(): formats its own arguments into the array @out. */
#define TEXT_FROM_ARGUMENTS(out, format)                   \
	({                                                 \
		va_list args;                              \
		va_start(args, format);                    \
		vsnprintf(out, sizeof(out), format, args); \
		va_end(args);                              \
	})

/* Returned by value, for a path or a number in an argument list: valid until the statement ends. */
struct formatted {
	char text[PATH_MAX];
};

struct formatted text_printf(const char *format, ...) PRINTF_LIKE(1);

/* The ending of a noun that follows @count. */
static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* What follows the last '/', or all of @path. Unlike basename(), it is the same in every libc. */
const char *path_name(const char *path);
/* What comes before that, with the '/'. */
struct formatted path_directory(const char *path);

/* The variable's value, or @fallback if it is unset or empty, or the program is set-user-ID. */
const char *environment_or(const char *variable, const char *fallback);

bool text_is_utf8(const char *text);

/* Turns each byte that is not part of valid UTF-8 into '?'. */
void text_repair_utf8(char *text);

/* Also turns control characters into '?', so that the text cannot steer a terminal or a log. */
void text_make_printable(char *text);

/* Appends @text with each control character and stray byte spelt out, as in "\x1b". */
void text_escape(const char *text, struct buffer *out);

/* One line of a text, in the form that "%.*s" takes. Zero it before text_next_line(). */
struct line {
	const char *start;
	int length;
};

bool text_next_line(const char *text, struct line *line);

/*
 * Reads the decimal number after @label at the start of a line. Leaves *@value alone if there is
 * none.
 */
bool text_find_number(const char *text, const char *label, uint64_t *value);

/* Finds the likeliest intended word: set @typed, offer the candidates, read @best (or NULL). */
struct suggestion {
	const char *typed;
	const char *best;
	size_t distance;
};

/* Returns whether @candidate is the best so far. */
bool suggestion_offer(struct suggestion *suggestion, const char *candidate);

#endif
