/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * An error carries its cause up to the user. It is a plain value, so reporting one never
 * allocates. The functions return -1, for use in a return statement. They make their arguments
 * printable, so a message is UTF-8 and its only control characters are the ends of its own lines.
 *
 * A function that fails sets its @error whole, and never reads what was there, so callers need not
 * initialise it. mistakes.h collects several errors.
 */
#ifndef FLYREC_BASE_ERROR_H
#define FLYREC_BASE_ERROR_H

#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"

struct error {
	int code;   /* the errno value behind it, or 0 */
	bool usage; /* the request was wrong, and nothing was changed */
	char message[2048];
};

/* For a call whose failure does not matter. */
#define IGNORE_ERROR (&(struct error){ 0 })

/* @code is an errno value that callers test for. */
int error_begin(struct error *error, int code, bool usage, const char *format, ...) PRINTF_LIKE(4);
#define error_with_code(error, code, ...) error_begin(error, code, false, __VA_ARGS__)
#define error_set(error, ...) error_with_code(error, 0, __VA_ARGS__)

/* As error_set(), followed by the description of errno. */
int error_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2);

int error_no_memory(struct error *error);

/* calloc() of one object. Sets @error if it returns NULL. */
void *alloc_zeroed(size_t size, struct error *error);

/* Frees *@text, and replaces it with a copy of @with. Leaves it alone on failure. */
int alloc_replace(char **text, const char *with, struct error *error);

/* As error_set(), for a request that was wrong. */
#define error_usage(error, ...) error_begin(error, 0, true, __VA_ARGS__)

/* The rest extend an error that has just been set. */
int error_extend(struct error *error, bool on_new_line, const char *format, ...) PRINTF_LIKE(3);
#define error_add_line(error, ...) error_extend(error, true, __VA_ARGS__)

/* Adds each line of another error's @message, after @prefix. */
int error_add_lines(struct error *error, const char *prefix, const char *message);

/* Continues the last line, usually with the fix. */
#define error_append(error, ...) error_extend(error, false, __VA_ARGS__)

static inline bool error_is_set(const struct error *error)
{
	return error->message[0] != '\0';
}

#endif
