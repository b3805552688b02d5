/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A text whose lines begin with an address, as symbols and printk formats do, sorted by these. */
#ifndef FLYREC_FORMAT_ADDRESS_TABLE_H
#define FLYREC_FORMAT_ADDRESS_TABLE_H

#include "base/text.h"

struct address_line {
	uint64_t address;
	uint32_t offset; /* in the text */
};

/* Initialise to zero. */
struct address_table {
	const char *text;
	struct address_line *lines;
	size_t count;
};

/* These borrow @text, and return -1 without memory. */
int address_table_of_symbols(struct address_table *table, const char *text);
int address_table_of_constants(struct address_table *table, const char *text);
void address_table_clear(struct address_table *table);

/* The line whose address is the nearest below, and the one that libtraceevent finds; or NULL. */
const struct address_line *address_table_find(const struct address_table *table, uint64_t address);

struct line address_table_line(const struct address_table *table, const struct address_line *line);

/* These give a NULL start for a line that has no such thing, or that other readers skip. */
struct line symbol_name(struct line line);
struct line constant_text(struct line line);

/* Adds each line of @earlier whose first word, an address, @text lacks. */
int address_lines_merge(struct buffer *text, const struct buffer *earlier);

#endif
