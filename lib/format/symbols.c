/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Events are not decoded. Any word in one that lies among the symbols counts as an address, which
 * keeps a few too many, and also finds those in stack traces and in trace_printk's arguments.
 */
#include "format/symbols.h"

#include <string.h>

#include "base/text.h"
#include "format/bytes.h"

#define WORD_SIZE 4

/* Some events hold an address as a 32-bit offset from this symbol. */
#define TEXT_START "_stext"

#define NOT_IN_NAMES " \t\n!\"#%&'()*+,-./:;<=>?[\\]^{|}~"

struct symbol {
	uint64_t address;
	uint32_t line; /* its offset in the table's text */
	bool kept;
};

struct symbols {
	const char *text;
	struct symbol *all;
	size_t count;
	uint64_t text_start;
	bool counts_from_text[EVENT_IDS];
};

/* Most symbols are ruled out by their first letter and their length, without a search. */
struct words {
	struct strlist sorted;
	uint64_t lengths[UCHAR_MAX + 1];
};

/* Readers order the names of one address from the last line to the first. */
static int compare_symbols(const void *a, const void *b)
{
	const struct symbol *first = a, *second = b;

	if (first->address != second->address)
		return first->address < second->address ? -1 : 1;
	return (first->line < second->line) - (first->line > second->line);
}

/* The same search as a reader's, so that both pick the same name where an address has several. */
static int compare_with_range(const void *key, const void *entry)
{
	const struct symbol *symbol = entry;
	uint64_t address = *(const uint64_t *)key;

	if (address < symbol->address)
		return -1;
	return address > symbol->address && address >= symbol[1].address;
}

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

/* Readers skip absolute symbols and ARM's mapping symbols. */
static void read_line(struct symbols *symbols, const struct line *line, const struct words *words)
{
	char *rest;
	uint64_t address = strtoull(line->start, &rest, 16);
	size_t length;

	if (rest == line->start || line->start + line->length - rest < 4 || rest[1] == 'A' ||
	    rest[1] == 'a' || rest[3] == '$')
		return;

	length = strcspn(rest + 3, "\t\n");
	if (length == strlen(TEXT_START) && text_starts_with(rest + 3, TEXT_START))
		symbols->text_start = address;
	symbols->all[symbols->count++] = (struct symbol){
		.address = address,
		.line = (uint32_t)(line->start - symbols->text),
		.kept = is_word(words, rest + 3, length),
	};
}

static int read_table(struct symbols *symbols, const struct words *words)
{
	size_t lines = 0;

	for (struct line line = { 0 }; text_next_line(symbols->text, &line);)
		lines++;
	symbols->all = calloc(lines + 1, sizeof(*symbols->all));
	if (!symbols->all)
		return -1;

	for (struct line line = { 0 }; text_next_line(symbols->text, &line);)
		read_line(symbols, &line, words);
	qsort(symbols->all, symbols->count, sizeof(*symbols->all), compare_symbols);

	/* A symbol extends to the next, so the highest is kept to bound the others. */
	if (symbols->count)
		symbols->all[symbols->count - 1].kept = true;
	return 0;
}

struct symbols *symbols_new(const struct header *header)
{
	struct symbols *symbols = calloc(1, sizeof(*symbols));
	struct words words = { 0 };

	if (!symbols)
		return NULL;

	symbols->text = buffer_text(&header->symbols);
	if (read_formats(symbols, header, &words) < 0 || read_table(symbols, &words) < 0) {
		symbols_free(symbols);
		symbols = NULL;
	}

	strlist_clear(&words.sorted);
	return symbols;
}

void symbols_free(struct symbols *symbols)
{
	if (symbols)
		free(symbols->all);
	free(symbols);
}

static void keep_address(struct symbols *symbols, uint64_t address)
{
	struct symbol *found;

	if (!symbols->count || address < symbols->all[0].address ||
	    address > symbols->all[symbols->count - 1].address)
		return;

	found = bsearch(&address, symbols->all, symbols->count, sizeof(*found), compare_with_range);
	if (found)
		found->kept = true;
}

/* It is inlined with a constant @long_size, which makes each load one instruction. */
static inline void scan_longs(struct symbols *symbols, const struct page_cursor *cursor,
			      uint32_t long_size)
{
	uint64_t lowest = symbols->all[0].address;
	uint64_t extent = symbols->all[symbols->count - 1].address - lowest;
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

	for (page_open(&cursor, layout, page); symbols->count && page_next_event(&cursor);)
		if (cursor.event_size > EVENT_HEAD_SIZE)
			scan_event(symbols, &cursor);
}

static void add_line(const struct symbols *symbols, size_t index, struct buffer *out)
{
	const char *line = symbols->text + symbols->all[index].line;

	buffer_add(out, line, strcspn(line, "\n"));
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

	for (size_t first = 0, end = 0; first < symbols->count; first = end) {
		size_t names = 0, foremost = 0;

		while (end < symbols->count &&
		       symbols->all[end].address == symbols->all[first].address)
			end++;

		for (size_t i = end; i-- > first;) {
			if (symbols->all[i].kept) {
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
		add_line(symbols, symbols->count - 1, out);
}
