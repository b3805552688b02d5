/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Events are not decoded. Any word in one that lies among the symbols counts as an address, which
 * keeps a few too many, and also finds those in stack traces and in trace_printk's arguments.
 */
#include "format/symbols.h"

#include <string.h>

#include "base/text.h"
#include "format/address-table.h"
#include "format/bytes.h"

#define WORD_SIZE 4

/* Some events hold an address as a 32-bit offset from this symbol. */
#define TEXT_START "_stext"

#define NOT_IN_NAMES " \t\n!\"#%&'()*+,-./:;<=>?[\\]^{|}~"

struct symbols {
	struct address_table table;
	bool *kept; /* for each line */
	uint64_t text_start;
	bool counts_from_text[EVENT_IDS];
};

/* Most symbols are ruled out by their first letter and their length, without a search. */
struct words {
	struct strlist sorted;
	uint64_t lengths[UCHAR_MAX + 1];
};

/* A format can also name a symbol outright, as a constant. */
static int read_formats(struct symbols *symbols, const struct header *header, struct words *words)
{
	for (size_t i = 0; i < header->format_count; i++) {
		const char *text = buffer_text(&header->formats[i].text);
		const char *print = strstr(text, "\nprint fmt: ");
		uint32_t id;

		if (!print)
			continue;
		if (strlist_add_split(&words->sorted, print, NOT_IN_NAMES) < 0)
			return -1;
		if (event_format_id(&header->formats[i], &id))
			symbols->counts_from_text[id] = strstr(print, TEXT_START);
	}

	strlist_sort_unique(&words->sorted);
	for (size_t i = 0; i < words->sorted.count; i++) {
		const char *word = words->sorted.items[i];

		words->lengths[(uint8_t)word[0]] |= UINT64_C(1) << strlen(word) % 64;
	}
	return 0;
}

static bool is_word(const struct words *words, const char *name, size_t length)
{
	char copy[128];

	if (!(words->lengths[(uint8_t)name[0]] >> length % 64 & 1))
		return false;
	text_format(copy, sizeof(copy), "%.*s", (int)length, name);
	return strlist_sorted_contains(&words->sorted, copy);
}

static int read_table(struct symbols *symbols, const char *text, const struct words *words)
{
	struct address_table *table = &symbols->table;

	if (address_table_of_symbols(table, text) < 0 ||
	    !(symbols->kept = calloc(table->count + 1, sizeof(*symbols->kept))))
		return -1;

	for (size_t i = 0; i < table->count; i++) {
		struct line name = symbol_name(address_table_line(table, &table->lines[i]));

		if (name.length == (int)strlen(TEXT_START) &&
		    text_starts_with(name.start, TEXT_START))
			symbols->text_start = table->lines[i].address;
		/* A symbol extends to the next, so the highest is kept to bound the others. */
		symbols->kept[i] =
			is_word(words, name.start, (size_t)name.length) || i + 1 == table->count;
	}
	return 0;
}

struct symbols *symbols_new(const struct header *header)
{
	struct symbols *symbols = calloc(1, sizeof(*symbols));
	struct words words = { 0 };

	if (!symbols)
		return NULL;

	if (read_formats(symbols, header, &words) < 0 ||
	    read_table(symbols, buffer_text(&header->symbols), &words) < 0) {
		symbols_free(symbols);
		symbols = NULL;
	}

	strlist_clear(&words.sorted);
	return symbols;
}

void symbols_free(struct symbols *symbols)
{
	if (!symbols)
		return;

	address_table_clear(&symbols->table);
	free(symbols->kept);
	free(symbols);
}

static void keep_address(struct symbols *symbols, uint64_t address)
{
	const struct address_line *found = address_table_find(&symbols->table, address);

	if (found)
		symbols->kept[found - symbols->table.lines] = true;
}

/* It is inlined with a constant @long_size, which makes each load one instruction. */
static inline void scan_longs(struct symbols *symbols, const struct page_cursor *cursor,
			      uint32_t long_size)
{
	uint64_t lowest = symbols->table.lines[0].address;
	uint64_t extent = symbols->table.lines[symbols->table.count - 1].address - lowest;
	bool big_endian = cursor->layout->big_endian;

	for (uint32_t at = EVENT_HEAD_SIZE; at + long_size <= cursor->event_size; at += WORD_SIZE) {
		uint64_t value = bytes_load(cursor->event + at, long_size, big_endian);

		if (value - lowest <= extent)
			keep_address(symbols, value);
	}
}

static void scan_event(struct symbols *symbols, const struct page_cursor *cursor)
{
	if (cursor->layout->commit_size == sizeof(uint64_t))
		scan_longs(symbols, cursor, sizeof(uint64_t));
	else
		scan_longs(symbols, cursor, sizeof(uint32_t));

	if (!symbols->counts_from_text[page_event_id(cursor)])
		return;

	for (uint32_t at = EVENT_HEAD_SIZE; at + WORD_SIZE <= cursor->event_size; at += WORD_SIZE) {
		int32_t offset = (int32_t)bytes_load(cursor->event + at, WORD_SIZE,
						     cursor->layout->big_endian);

		keep_address(symbols, symbols->text_start + (uint64_t)offset);
	}
}

void symbols_scan_page(struct symbols *symbols, const struct page_layout *layout,
		       const uint8_t *page)
{
	struct page_cursor cursor;

	for (page_open(&cursor, layout, page); symbols->table.count && page_next_event(&cursor);)
		if (cursor.event_size > EVENT_HEAD_SIZE)
			scan_event(symbols, &cursor);
}

static void add_line(const struct symbols *symbols, size_t index, struct buffer *out)
{
	struct line line = address_table_line(&symbols->table, &symbols->table.lines[index]);

	buffer_add(out, line.start, (size_t)line.length);
	buffer_add_text(out, "\n");
}

/*
 * Where an address has several names, a reader uses the last for addresses above it, and for the
 * address itself the first that its binary search hits. The trimmed table must give the same hit.
 * In a table of 2^n - 1 lines, a line at an odd index is hit before the next line, so lines are
 * repeated to give the table that size and the name an odd index.
 */
void symbols_encode(const struct symbols *symbols, struct buffer *out)
{
	bool place_matters = false;
	size_t lines = 0;

	for (size_t first = 0, end = 0; first < symbols->table.count; first = end) {
		size_t names = 0, foremost = 0;

		while (end < symbols->table.count &&
		       symbols->table.lines[end].address == symbols->table.lines[first].address)
			end++;

		for (size_t i = end; i-- > first;) {
			if (symbols->kept[i]) {
				add_line(symbols, i, out);
				foremost = i;
				names++;
			}
		}

		place_matters |= names > 1;
		if (names > 1 && lines % 2 == 0) {
			add_line(symbols, foremost, out);
			lines++;
		}
		lines += names;
	}

	for (; place_matters && (lines & (lines + 1)); lines++)
		add_line(symbols, symbols->table.count - 1, out);
}
