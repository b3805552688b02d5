/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/mapping-history.h"

#include <string.h>

/* A lookup goes back through one process's lines, and a damaged file may have millions. */
#define LONGEST_SEARCH 4096

void mapping_encode(const struct mapping *mapping, struct buffer *out)
{
	buffer_add_text(out, mapping->is_unmapped ? "unmap" : "map");
	words_add_number(out, mapping->time);
	words_add_number(out, mapping->process);
	words_add_number(out, mapping->start);
	words_add_number(out, mapping->end);
	if (!mapping->is_unmapped) {
		words_add_number(out, mapping->offset);
		words_add_number(out, mapping->address);
		buffer_printf(out, " %.*s %.*s", mapping->id.length, mapping->id.start,
			      mapping->path.length, mapping->path.start);
	}
	buffer_add_text(out, "\n");
}

bool mapping_parse(struct words words, struct mapping *mapping)
{
	uint64_t process;

	*mapping = (struct mapping){ .is_unmapped = words_take(&words, "unmap") };
	if (!mapping->is_unmapped && !words_take(&words, "map"))
		return false;

	mapping->time = words_number(&words);
	process = words_number(&words);
	mapping->process = (uint32_t)process;
	mapping->start = words_number(&words);
	mapping->end = words_number(&words);
	if (!mapping->is_unmapped) {
		mapping->offset = words_number(&words);
		mapping->address = words_number(&words);
		mapping->id = words_word(&words);
	}
	mapping->path = words.rest;
	return !words.malformed && process && process < COUNTS_LIMIT &&
	       mapping->start < mapping->end && mapping->path.length < PATH_MAX &&
	       (mapping->is_unmapped || (mapping->id.length && *mapping->path.start == '/'));
}

/* Of two lines with one time, the later is right. */
static int compare_mappings(const void *first, const void *second)
{
	const struct mapping *one = first, *other = second;

	return compare_numbers(one->process, other->process)   ?:
		       compare_numbers(one->time, other->time) ?:
		       compare_numbers((uintptr_t)one->path.start, (uintptr_t)other->path.start);
}

bool mapping_history_read(struct mapping_history *history, const char *text)
{
	struct mapping mapping;

	for (struct words words = { 0 }; words_next_line(text, &words);) {
		if (!mapping_parse(words, &mapping))
			continue;
		if (!ARRAY_APPEND(history->all, history->count, mapping))
			return false;
	}

	if (history->count)
		qsort(history->all, history->count, sizeof(mapping), compare_mappings);
	return true;
}

void mapping_history_clear(struct mapping_history *history)
{
	free(history->all);
	*history = (struct mapping_history){ 0 };
}

const struct mapping *mapping_history_find(const struct mapping_history *history, uint32_t process,
					   uint64_t address, uint64_t time)
{
	const struct mapping *all = history->all;
	size_t next = BISECT(history->count, i,
			     all[i].process < process ||
				     (all[i].process == process && all[i].time <= time));

	for (size_t back = 1; back <= MIN(next, LONGEST_SEARCH); back++) {
		const struct mapping *mapping = &all[next - back];

		if (mapping->process != process)
			break;
		if (mapping->start <= address && address < mapping->end)
			return mapping->is_unmapped ? NULL : mapping;
	}
	return NULL;
}

bool mapping_history_holds(const struct mapping_history *history, const struct mapping *mapping,
			   uint64_t time)
{
	return mapping_history_find(history, mapping->process, mapping->start, time) == mapping;
}

/* A process that lives may be too young to be among @pids, so its present mappings always stay. */
void mapping_history_strike(struct buffer *text, uint64_t time, const struct counts *pids)
{
	CLEANUP(mapping_history_clear) struct mapping_history history = { 0 };

	if (!mapping_history_read(&history, buffer_text(text)))
		return;

	for (size_t i = 0; i < history.count; i++) {
		const struct mapping *mapping = &history.all[i];
		uint64_t until = pids && !counts_get(pids, mapping->process) ? UINT64_MAX : time;

		if (until && mapping->time <= until &&
		    !mapping_history_holds(&history, mapping, until))
			words_strike(text, mapping->path.start);
	}
}
