/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/words.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define STRUCK '#'

bool words_next_line(const char *text, struct words *words)
{
	if (!text_next_line(text, &words->line))
		return false;

	words->rest = words->line;
	words->malformed = false;
	return words->line.start[words->line.length] == '\n';
}

static size_t word_length(const struct words *words)
{
	return strcspn(words->rest.start, " \n");
}

static void skip_word(struct words *words)
{
	int length = MIN((int)word_length(words) + 1, words->rest.length);

	words->rest.start += length;
	words->rest.length -= length;
}

bool words_take(struct words *words, const char *expected)
{
	if (word_length(words) != strlen(expected) ||
	    !text_starts_with(words->rest.start, expected))
		return false;

	skip_word(words);
	return true;
}

size_t words_choice(struct words *words, const char *const *choices, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (words_take(words, choices[i]))
			return i;

	skip_word(words);
	return count;
}

uint64_t words_number(struct words *words)
{
	uint64_t number = 0;

	if (words_take(words, "-"))
		return WORDS_NO_NUMBER;

	if (isdigit((unsigned char)*words->rest.start))
		number = strtoull(words->rest.start, NULL, 10);
	else
		words->malformed = true;
	skip_word(words);
	return number;
}

struct line words_word(struct words *words)
{
	struct line word = { words->rest.start, (int)word_length(words) };

	skip_word(words);
	return word;
}

void words_strike(struct buffer *text, const char *within)
{
	char *newline = memrchr(text->data, '\n', (size_t)(within - text->data));

	*(newline ? newline + 1 : text->data) = STRUCK;
}

void words_sweep(struct buffer *text, size_t *position)
{
	size_t size = 0, moved = 0;

	for (size_t at = 0, length; at < text->size; at += length) {
		length = MIN(strcspn(text->data + at, "\n") + 1, text->size - at);
		if (text->data[at] == STRUCK)
			continue;
		memmove(text->data + size, text->data + at, length);
		size += length;
		if (at < *position)
			moved = size;
	}
	*position = moved;
	buffer_truncate(text, size);
}

bool pid_line_next(const char *text, struct pid_line *line)
{
	const char *start;
	int digits, blanks;

	if (!text_next_line(text, &line->line))
		return false;

	start = line->line.start;
	digits = (int)strspn(start, "0123456789");
	blanks = (int)strspn(start + digits, " \t");
	line->pid = digits ? (uint32_t)MIN(strtoull(start, NULL, 10), UINT32_MAX) : 0;
	line->value = (struct line){ start + digits + blanks,
				     digits && blanks ? line->line.length - digits - blanks : 0 };
	return true;
}

void words_add(struct buffer *out, const char *word)
{
	buffer_add_text(out, " ");
	buffer_add_text(out, word);
}

void words_add_number(struct buffer *out, uint64_t number)
{
	char digits[24] = "-";

	if (number != WORDS_NO_NUMBER)
		text_format(digits, sizeof(digits), "%" PRIu64, number);
	words_add(out, digits);
}
