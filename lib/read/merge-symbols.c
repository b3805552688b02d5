/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "read/merge-symbols.h"

#include <stdlib.h>
#include <string.h>

#include "format/address-table.h"

/* Of one address. With kptr_restrict, all symbols have the address 0. */
#define MOST_NAMES 64

/* A module's name follows a tab. */
static struct line module_of(struct line line)
{
	int before = (int)strcspn(line.start, "\t\n");

	return (struct line){ line.start + before, line.length - before };
}

static bool is_same(struct line one, struct line other)
{
	return one.length == other.length &&
	       memcmp(one.start, other.start, (size_t)one.length) == 0;
}

static struct line line_at(const struct address_table *table, size_t index)
{
	return address_table_line(table, &table->lines[index]);
}

enum verdict { KNOWN, NEW, CLASHES };

static enum verdict judge(const struct address_table *table, struct line line)
{
	uint64_t address = strtoull(line.start, NULL, 16);
	size_t first = BISECT(table->count, i, table->lines[i].address < address), at = first;
	struct line owner;

	for (; at < table->count && table->lines[at].address == address; at++)
		if (at - first == MOST_NAMES || is_same(line_at(table, at), line))
			return KNOWN;
	if (first == table->count || (!first && at == first))
		return NEW;

	owner = module_of(line_at(table, first));
	if (is_same(owner, module_of(line)))
		return NEW;
	if (at > first)
		return CLASHES;
	return owner.length && is_same(owner, module_of(line_at(table, first - 1))) ? CLASHES : NEW;
}

int merge_symbols(struct buffer *symbols, const struct buffer *earlier)
{
	CLEANUP(address_table_clear) struct address_table table = { 0 };
	CLEANUP(buffer_clear) struct buffer added = { 0 };
	bool clashes = false;

	if (buffer_equal(symbols, earlier))
		return 0;
	if (address_table_of_symbols(&table, buffer_text(symbols)) < 0)
		return -1;

	for (struct line line = { 0 }; text_next_line(buffer_text(earlier), &line);) {
		enum verdict verdict = symbol_name(line).start ? judge(&table, line) : KNOWN;

		clashes |= verdict == CLASHES;
		if (verdict == NEW) {
			buffer_add(&added, line.start, (size_t)line.length);
			buffer_add_text(&added, "\n");
		}
	}

	buffer_add(symbols, buffer_text(&added), added.size);
	return added.failed || symbols->failed ? -1 : clashes;
}
