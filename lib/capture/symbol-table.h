/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keeps the symbols of a session's header up to date: the kernel's, and those of gone modules. */
#ifndef FLYREC_CAPTURE_SYMBOL_TABLE_H
#define FLYREC_CAPTURE_SYMBOL_TABLE_H

#include "capture/symbol-history.h"
#include "kernel/kallsyms.h"
#include "status/progress.h"

/* Set @text and @may_begin_empty, and zero the rest. */
struct symbol_table {
	struct buffer *text;   /* the header's */
	struct kallsyms *live; /* as last read, or NULL */
	struct symbol_history history;
	bool borrows; /* text points into live */
	bool presumed;
	bool may_begin_empty; /* rather than wait for the kernel */
};

void symbol_table_clear(struct symbol_table *table);

/* Returns 1 if the text has changed. A first table may be presumed; see kallsyms_presume(). */
int symbol_table_refresh(struct symbol_table *table, struct kallsyms_cache *cache,
			 struct progress *progress, struct error *error);

/* Drops the modules that went before @time. Returns whether the text has changed. */
bool symbol_table_forget(struct symbol_table *table, uint64_t time);

/* NULL unless the text is the kernel's table as it is. */
struct packed_symbols *symbol_table_packed(const struct symbol_table *table);

/* Empties the text, so that its owner can put another in its place. */
void symbol_table_drop_text(struct symbol_table *table);

#endif
