/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "read/mapping-table.h"

struct mapping_period {
	uint64_t start;
	struct buffer text;
	struct mapping_history history;
};

int mapping_table_add(struct mapping_table *table, const struct header *header, uint64_t start)
{
	struct mapping_period *period = table->count ? &table->periods[table->count - 1] : NULL;
	const char *history = buffer_text(&header->task_history.text);
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	struct mapping mapping;

	for (struct words words = { 0 }; words_next_line(history, &words);)
		if (mapping_parse(words, &mapping))
			buffer_add(&text, words.line.start, (size_t)words.line.length + 1);
	if (text.failed)
		return -1;

	if (period && buffer_equal(&period->text, &text)) {
		period->start = start;
		return 0;
	}
	if (!ARRAY_APPEND(table->periods, table->count, (struct mapping_period){ .start = start }))
		return -1;

	period = &table->periods[table->count - 1];
	buffer_move(&period->text, &text);
	return mapping_history_read(&period->history, buffer_text(&period->text)) ? 0 : -1;
}

void mapping_table_clear(struct mapping_table *table)
{
	for (size_t i = 0; i < table->count; i++) {
		mapping_history_clear(&table->periods[i].history);
		buffer_clear(&table->periods[i].text);
	}
	free(table->periods);
	*table = (struct mapping_table){ 0 };
}

/* Neighbours differ, so of two periods at least one has lines. */
bool mapping_table_is_empty(const struct mapping_table *table)
{
	return !table->count || (table->count == 1 && !table->periods->history.count);
}

const struct mapping *mapping_table_find(const struct mapping_table *table, uint32_t process,
					 uint64_t address, uint64_t time)
{
	size_t at = BISECT(table->count, i, table->periods[i].start > time);

	return at < table->count ?
		       mapping_history_find(&table->periods[at].history, process, address, time) :
		       NULL;
}

static void encode_period(const struct mapping_period *period, const struct counts *processes,
			  uint64_t from, uint64_t to, bool ends_early, struct buffer *out)
{
	const struct mapping_history *history = &period->history;

	for (size_t i = 0; i < history->count; i++) {
		struct mapping mapping = history->all[i];
		bool is_last =
			i + 1 == history->count || history->all[i + 1].process != mapping.process;

		if (!counts_get(processes, mapping.process))
			continue;

		mapping.time = MAX(mapping.time, period->start);
		if (mapping.time <= to &&
		    (mapping.time > from || mapping_history_holds(history, &history->all[i], from)))
			mapping_encode(&mapping, out);
		if (is_last && ends_early)
			mapping_encode(&(struct mapping){ to + 1, mapping.process, true,
							  .end = MAPPING_NO_END },
				       out);
	}
}

void mapping_table_encode(const struct mapping_table *table, const struct counts *processes,
			  uint64_t from, uint64_t to, struct buffer *out)
{
	for (size_t i = table->count; i--;) {
		const struct mapping_period *period = &table->periods[i];
		uint64_t last = i ? MIN(subtract_or_zero(period[-1].start, 1), to) : to;

		if (MAX(period->start, from) <= last)
			encode_period(period, processes, MAX(period->start, from), last, last < to,
				      out);
	}
}
