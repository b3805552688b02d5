/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/symbol-table.h"

#include <errno.h>
#include <string.h>

void symbol_table_drop_text(struct symbol_table *table)
{
	if (table->borrows)
		*table->text = (struct buffer){ 0 };
	buffer_clear(table->text);
	table->borrows = false;
}

void symbol_table_clear(struct symbol_table *table)
{
	symbol_table_drop_text(table);
	kallsyms_release(table->live);
	symbol_history_forget(&table->history, UINT64_MAX);
}

/* Makes the text @live plus the history, and takes over the reference. Returns 1 for a change. */
static int set_text(struct symbol_table *table, struct kallsyms *live)
{
	bool borrows = !table->history.count, changed;
	struct buffer text = borrows ? live->text : (struct buffer){ 0 };

	if (!borrows)
		symbol_history_merge(&table->history, live->text.data, &text);
	if (text.failed) {
		buffer_clear(&text);
		return -1;
	}

	changed = !buffer_equal(&text, table->text);
	symbol_table_drop_text(table);
	*table->text = text;
	table->borrows = borrows;
	if (live != table->live)
		kallsyms_release(table->live);
	table->live = live;
	return changed;
}

/* After a crash, the earlier symbols are those of the file's header. */
static int replace(struct symbol_table *table, struct kallsyms *live, struct progress *progress)
{
	const struct buffer *before = table->live ? &table->live->text : table->text;
	char displaced[64] = "";

	if (before->size && !table->presumed &&
	    symbol_history_update(&table->history, before->data, live->text.data, displaced) < 0)
		return -1;
	if (displaced[0])
		progress_warn(
			progress,
			"another module has got the addresses of %s, so events from before that may show its names",
			displaced);
	return set_text(table, live);
}

int symbol_table_refresh(struct symbol_table *table, struct kallsyms_cache *cache,
			 struct progress *progress, struct error *error)
{
	bool is_first = !table->live && !table->text->size && !table->presumed;
	struct kallsyms *presumed = is_first ? kallsyms_presume(cache) : NULL;
	struct kallsyms *symbols;
	int result = 0;

	if (is_first && cache && !presumed && table->may_begin_empty) {
		table->presumed = true;
		return 0;
	}

	symbols = presumed ? presumed : kallsyms_get(cache);
	if (!symbols && (errno == ENOENT || errno == EACCES || errno == EPERM)) {
		progress_warn(progress, "the file has no symbols: cannot read /proc/kallsyms: %s",
			      strerror(errno));
	} else if (!symbols) {
		result = error_errno(error, "cannot read /proc/kallsyms");
	} else if (!symbols->text.size) {
		progress_warn(progress,
			      "the file has no symbols: the kernel hides their addresses "
			      "(kernel.kptr_restrict is 2, or the daemon lacks CAP_SYSLOG)");
	} else if (symbols != table->live) {
		result = replace(table, symbols, progress);
		if (result < 0)
			error_no_memory(error);
		else
			symbols = NULL;
	}

	table->presumed = presumed != NULL;
	kallsyms_release(symbols);
	return result;
}

bool symbol_table_forget(struct symbol_table *table, uint64_t time)
{
	return symbol_history_forget(&table->history, time) && set_text(table, table->live) > 0;
}

struct packed_symbols *symbol_table_packed(const struct symbol_table *table)
{
	return table->borrows ? &table->live->packed : NULL;
}
