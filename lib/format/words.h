/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Lines of words and numbers with single spaces between them, as coverage and task history have. */
#ifndef FLYREC_FORMAT_WORDS_H
#define FLYREC_FORMAT_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/text.h"

/* Written as "-". */
#define WORDS_NO_NUMBER UINT64_MAX

/* Zero it before words_next_line(). */
struct words {
	struct line line;
	struct line rest; /* of the line, after the words that were taken */
	bool malformed;	  /* a number was expected */
};

/* A last line without a newline was cut short by a crash, and is left out. */
bool words_next_line(const char *text, struct words *words);

/* Takes the next word only if it is @expected. */
bool words_take(struct words *words, const char *expected);
/* Takes the next word. Returns its index in @choices, or @count. */
size_t words_choice(struct words *words, const char *const *choices, size_t count);
uint64_t words_number(struct words *words);
struct line words_word(struct words *words);

/* Marks the line of @text that @within points into, for words_sweep() to remove. */
void words_strike(struct buffer *text, const char *within);
/* *@position stays at its place between the lines. */
void words_sweep(struct buffer *text, size_t *position);

/* A line of the task names or of the process ids. Zero it before pid_line_next(). */
struct pid_line {
	struct line line;
	uint32_t pid;
	struct line value; /* empty if the line is malformed */
};

bool pid_line_next(const char *text, struct pid_line *line);

/* These put a space first. */
void words_add(struct buffer *out, const char *word);
void words_add_number(struct buffer *out, uint64_t number);

#endif
