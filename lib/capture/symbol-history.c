/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/symbol-history.h"

#include <string.h>

#include "base/strlist.h"
#include "base/text.h"
#include "base/thread.h"
#include "kernel/kallsyms.h"

/* Modules never share a page, and no other module fits between two of one's symbols this close. */
#define PAGE (4 * KIB)
#define LARGEST_SYMBOL (32 * KIB)

struct live_symbol {
	uint64_t address;
	const char *line;
};

/* The symbols of the modules that are loaded, by address. */
struct live_table {
	struct strlist lines;
	struct live_symbol *symbols;
	size_t count;
};

static const char *owner_of(const char *line)
{
	return strchrnul(line, '\t');
}

static int compare_addresses(const void *a, const void *b)
{
	const struct live_symbol *first = a, *second = b;

	return (first->address > second->address) - (first->address < second->address);
}

static int read_live_table(struct live_table *live, const char *text)
{
	if (strlist_add_split(&live->lines, kallsyms_of_modules(text), "\n") < 0)
		return -1;
	strlist_sort_unique(&live->lines);
	live->symbols = calloc(live->lines.count + 1, sizeof(*live->symbols));
	if (!live->symbols)
		return -1;

	for (size_t i = 0; i < live->lines.count; i++) {
		const char *line = live->lines.items[i];

		if (*owner_of(line))
			live->symbols[live->count++] =
				(struct live_symbol){ strtoull(line, NULL, 16), line };
	}

	qsort(live->symbols, live->count, sizeof(*live->symbols), compare_addresses);
	return 0;
}

static bool is_taken(const struct live_table *live, uint64_t address)
{
	size_t next = BISECT(live->count, i, live->symbols[i].address <= address);
	const struct live_symbol *below = next ? &live->symbols[next - 1] : NULL;
	const struct live_symbol *above = next < live->count ? &live->symbols[next] : NULL;

	if ((below && below->address / PAGE == address / PAGE) ||
	    (above && above->address / PAGE == address / PAGE))
		return true;
	return below && above && above->address - below->address < LARGEST_SYMBOL &&
	       strcmp(owner_of(below->line), owner_of(above->line)) == 0;
}

/* BPF programs and trampolines share pages, and only one at the very address replaces another. */
static bool is_of_module(const char *line)
{
	return strcmp(owner_of(line), "\t[bpf]") != 0 &&
	       !text_starts_with(owner_of(line), "\t[__builtin__");
}

static bool is_displaced(const struct live_table *live, const char *line)
{
	const struct live_symbol key = { strtoull(line, NULL, 16), line };

	if (is_of_module(line))
		return is_taken(live, key.address);
	return bsearch(&key, live->symbols, live->count, sizeof(key), compare_addresses) != NULL;
}

/* A module drops its init code once it has started, and anyone may get those addresses. */
static bool is_still_loaded(const struct live_table *live, const struct strlist *lines,
			    const char *owner)
{
	for (size_t i = 0; i < lines->count; i++)
		if (strcmp(owner_of(lines->items[i]), owner) == 0 &&
		    strlist_sorted_contains(&live->lines, lines->items[i]))
			return true;
	return false;
}

/* Adds to @out the lines of @text that are neither live nor displaced. */
static int keep_departed(const struct live_table *live, const char *text, struct buffer *out,
			 char displaced[64])
{
	CLEANUP(strlist_clear) struct strlist lines = { 0 };
	int result = strlist_add_split(&lines, text, "\n");
	const char *judged = "";

	for (size_t i = 0; i < lines.count; i++) {
		const char *line = lines.items[i];

		if (!*owner_of(line) || strlist_sorted_contains(&live->lines, line))
			continue;
		if (!is_displaced(live, line)) {
			buffer_add_text(out, line);
			buffer_add_text(out, "\n");
		} else if (is_of_module(line) && strcmp(judged, owner_of(line)) != 0) {
			judged = owner_of(line);
			if (!is_still_loaded(live, &lines, judged))
				text_format(displaced, 64, "%s", judged + 1);
		}
	}

	return out->failed ? -1 : result;
}

static void drop_oldest(struct symbol_history *history)
{
	buffer_clear(&history->departures[0].lines);
	history->count--;
	memmove(history->departures, history->departures + 1,
		history->count * sizeof(*history->departures));
}

int symbol_history_update(struct symbol_history *history, const char *before, const char *now,
			  char displaced[64])
{
	struct live_table live = { 0 };
	CLEANUP(buffer_clear) struct buffer lines = { 0 };
	int result = read_live_table(&live, now);

	for (size_t i = 0; i < history->count && result == 0; i++) {
		result = keep_departed(&live, buffer_text(&history->departures[i].lines), &lines,
				       displaced);
		if (result == 0)
			buffer_move(&history->departures[i].lines, &lines);
	}

	if (result == 0)
		result = keep_departed(&live, kallsyms_of_modules(before), &lines, displaced);
	if (result == 0 && lines.size) {
		if (history->count == SYMBOL_HISTORY_LENGTH)
			drop_oldest(history);
		history->departures[history->count] = (struct departure){ .time = monotonic_ms() };
		buffer_move(&history->departures[history->count++].lines, &lines);
	}

	free(live.symbols);
	strlist_clear(&live.lines);
	return result;
}

bool symbol_history_forget(struct symbol_history *history, uint64_t time)
{
	size_t before = history->count;

	while (history->count && history->departures[0].time < time)
		drop_oldest(history);
	return history->count < before;
}

void symbol_history_merge(const struct symbol_history *history, const char *now, struct buffer *out)
{
	buffer_add(out, now, kallsyms_size_without_end(now));
	for (size_t i = 0; i < history->count; i++)
		buffer_add_text(out, buffer_text(&history->departures[i].lines));
	if (!out->failed)
		kallsyms_add_end_symbol(out);
}
