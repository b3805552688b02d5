/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Keeps libtraceevent within an event while it prints. What it has made of a format is checked, and
 * each divisor, index, length and width in there is passed through a function that can refuse it.
 * That way the check sees the very value that would be used.
 */
#ifndef FLYREC_RENDER_PRINT_GUARD_H
#define FLYREC_RENDER_PRINT_GUARD_H

#include <event-parse.h>

#include "format/event.h"

/* Of memory that may be read after an event's start: it follows any 16-bit offset and length. */
#define PRINT_GUARD_REACH(page_size) (10 * (size_t)(page_size) + 256 * KIB)

struct print_guard {
	struct tep_handle *tep;
	struct tep_function_handler *divisor;
	struct tep_function_handler *length;
};

/* What is left to check in each event of one type. */
struct guarded_type {
	struct tep_event *parsed; /* NULL if libtraceevent cannot read the name */
	uint32_t least_size;
	struct tep_format_field *cpumask;
	struct tep_format_field *instruction_length;
};

/* @tep has its page size. Returns -1 without memory. */
int print_guard_init(struct print_guard *guard, struct tep_handle *tep);

/* Has libtraceevent parse @type. Returns why its events must not be printed that way, or NULL. */
const char *print_guard_parse(const struct print_guard *guard, const struct event_type *type,
			      struct guarded_type *guarded);

/* Returns false, with @text of no use, if the event holds a value that cannot be printed. */
bool print_guard_print(const struct print_guard *guard, const struct guarded_type *guarded,
		       struct tep_record *record, bool raw, struct trace_seq *text);

#endif
