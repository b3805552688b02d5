/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/address-table.h"

#include <string.h>

#include "base/table.h"

/* "ADDRESS TYPE NAME", and a module after a tab. Absolute and ARM's mapping symbols are skipped. */
struct line symbol_name(struct line line)
{
	int digits = (int)strspn(line.start, "0123456789abcdefABCDEF");
	const char *rest = line.start + digits;

	if (!digits || line.length - digits < 4 || rest[1] == 'A' || rest[1] == 'a' ||
	    rest[3] == '$')
		return (struct line){ 0 };
	return (struct line){ rest + 3, (int)strcspn(rest + 3, "\t\n") };
}

/* `0xADDRESS : "TEXT"` */
struct line constant_text(struct line line)
{
	int start = (int)strcspn(line.start, "\"\n") + 1;

	if (start >= line.length)
		return (struct line){ 0 };
	return (struct line){ line.start + start, line.length - start - 1 };
}

/* Readers order the names of one address from the last line to the first. */
static int compare_lines(const void *one, const void *other)
{
	const struct address_line *first = one, *second = other;

	return compare_numbers(first->address, second->address) ?:
		       compare_numbers(second->offset, first->offset);
}

static int read_table(struct address_table *table, const char *text,
		      struct line (*content)(struct line))
{
	size_t count = 0;

	for (struct line line = { 0 }; text_next_line(text, &line);)
		count += content(line).start != NULL;

	/* The search looks one line ahead. */
	*table = (struct address_table){ text, calloc(count + 1, sizeof(*table->lines)), 0 };
	if (!table->lines)
		return -1;

	for (struct line line = { 0 }; text_next_line(text, &line);)
		if (content(line).start)
			table->lines[table->count++] =
				(struct address_line){ strtoull(line.start, NULL, 16),
						       (uint32_t)(line.start - text) };
	qsort(table->lines, table->count, sizeof(*table->lines), compare_lines);
	return 0;
}

int address_table_of_symbols(struct address_table *table, const char *text)
{
	return read_table(table, text, symbol_name);
}

int address_table_of_constants(struct address_table *table, const char *text)
{
	return read_table(table, text, constant_text);
}

void address_table_clear(struct address_table *table)
{
	free(table->lines);
	*table = (struct address_table){ 0 };
}

static int compare_with_range(const void *key, const void *entry)
{
	const struct address_line *line = entry;
	uint64_t address = *(const uint64_t *)key;

	if (address < line->address)
		return -1;
	return address > line->address && address >= line[1].address;
}

const struct address_line *address_table_find(const struct address_table *table, uint64_t address)
{
	if (!table->count)
		return NULL;
	return bsearch(&address, table->lines, table->count, sizeof(*table->lines),
		       compare_with_range);
}

struct line address_table_line(const struct address_table *table, const struct address_line *line)
{
	const char *start = table->text + line->offset;

	return (struct line){ start, (int)strcspn(start, "\n") };
}

int address_lines_merge(struct buffer *text, const struct buffer *earlier)
{
	CLEANUP(table_clear) struct table known = { 0 };

	if (buffer_equal(text, earlier))
		return 0;

	for (struct line line = { 0 }; text_next_line(buffer_text(text), &line);)
		if (!table_add(&known, line.start, strcspn(line.start, " \n")))
			return -1;

	if (text->size && text->data[text->size - 1] != '\n')
		buffer_add_text(text, "\n");
	for (struct line line = { 0 }; text_next_line(buffer_text(earlier), &line);) {
		if (!line.length || table_find(&known, line.start, strcspn(line.start, " \n")))
			continue;
		buffer_add(text, line.start, (size_t)line.length);
		buffer_add_text(text, "\n");
	}
	return text->failed ? -1 : 0;
}
