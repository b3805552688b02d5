/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Output. Text for people is made from the same JSON that --json prints. */
#ifndef FLYREC_DAEMON_CLI_PRINT_H
#define FLYREC_DAEMON_CLI_PRINT_H

#include <stdio.h>

#include "base/jsonx.h"
#include "base/text.h"
#include "base/units.h"
#include "read/time-text.h"

/* For a terminal: erases the current line, so that new text replaces it. */
#define ERASE_LINE "\r\033[K"

#define NULL_DEVICE "/dev/null"

void print_json(const json_t *object);

/* With @json, also prints the error as an object on standard output, unless JSON was printed. */
void print_error(const struct error *error, bool json);

/* A line with its control characters spelt out. */
void print_line(FILE *out, const char *format, ...) PRINTF_LIKE(2);

/* Prints a session's warnings from the @first on, and returns how many it has. */
size_t print_warnings(const json_t *session, size_t first);

/*
 * Prints the summary of an ended session to @out, unless that is NULL, and its losses and errors
 * to standard error. Returns the exit status that it stands for.
 */
int print_result(const json_t *session, FILE *out);

/* Likewise, for one file of a session that keeps recording. */
int print_file_result(const json_t *session, FILE *out);

/* Points to `flyrec why` on standard error, if the session's file has the scheduler's switches. */
void print_how_to_explain(const json_t *session);

/* Says what a session that has just begun is doing. */
void print_start(const json_t *session, FILE *out, const char *ending);

/* Formats seconds since the epoch as local time. */
struct units_text print_time(uint64_t seconds);

#endif
