/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "convert/merge-symbols.h"

#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "base/text.h"

struct symbol {
	uint64_t address;
	struct line line;
};

struct index {
	struct symbol *all;
	size_t count;
};

static int compare_addresses(const void *a, const void *b)
{
	const struct symbol *first = a, *second = b;

	return (first->address > second->address) - (first->address < second->address);
}

static void index_clear(struct index *index)
{
	free(index->all);
}

static int index_build(struct index *index, const char *text)
{
	for (struct line line = { 0 }; text_next_line(text, &line);) {
		struct symbol *all = array_make_room(index->all, index->count, sizeof(*all));

		if (!all)
			return -1;
		all[index->count++] = (struct symbol){ strtoull(line.start, NULL, 16), line };
		index->all = all;
	}

	if (index->count)
		qsort(index->all, index->count, sizeof(*index->all), compare_addresses);
	return 0;
}

static size_t first_not_below(const struct index *index, uint64_t address)
{
	size_t low = 0, high = index->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (index->all[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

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

enum verdict { KNOWN, NEW, CLASHES };

static enum verdict judge(const struct index *index, struct line line)
{
	uint64_t address = strtoull(line.start, NULL, 16);
	size_t first = first_not_below(index, address), at = first;
	struct line owner;

	for (; at < index->count && index->all[at].address == address; at++)
		if (is_same(index->all[at].line, line))
			return KNOWN;
	if (first == index->count || (!first && at == first))
		return NEW;

	owner = module_of(index->all[first].line);
	if (is_same(owner, module_of(line)))
		return NEW;
	if (at > first)
		return CLASHES;
	return owner.length && is_same(owner, module_of(index->all[first - 1].line)) ? CLASHES :
										       NEW;
}

int merge_symbols(struct buffer *symbols, const struct buffer *earlier)
{
	CLEANUP(index_clear) struct index index = { 0 };
	CLEANUP(buffer_clear) struct buffer added = { 0 };
	bool clashes = false;

	if (buffer_equal(symbols, earlier))
		return 0;
	if (index_build(&index, buffer_text(symbols)) < 0)
		return -1;

	for (struct line line = { 0 }; text_next_line(buffer_text(earlier), &line);) {
		enum verdict verdict = line.length ? judge(&index, line) : KNOWN;

		clashes |= verdict == CLASHES;
		if (verdict == NEW) {
			buffer_add(&added, line.start, (size_t)line.length);
			buffer_add_text(&added, "\n");
		}
	}

	buffer_add(symbols, buffer_text(&added), added.size);
	return added.failed || symbols->failed ? -1 : clashes;
}
