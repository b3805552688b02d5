/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The symbols of modules and BPF programs that have gone. A file that began before they went may
 * still have events that refer to them.
 */
#ifndef FLYREC_CAPTURE_SYMBOL_HISTORY_H
#define FLYREC_CAPTURE_SYMBOL_HISTORY_H

#include <stdint.h>

#include "base/buffer.h"

#define SYMBOL_HISTORY_LENGTH 64

/* Begin with zeros. */
struct symbol_history {
	struct departure {
		uint64_t time; /* by monotonic_ms() */
		struct buffer lines;
	} departures[SYMBOL_HISTORY_LENGTH];
	size_t count;
};

/*
 * Compares two texts of /proc/kallsyms. Keeps the lines that only @before has, and drops kept lines
 * whose addresses have been reused. If that drops a module's lines, @displaced gets its name.
 * Returns -1 if out of memory.
 */
int symbol_history_update(struct symbol_history *history, const char *before, const char *now,
			  char displaced[64]);

/* Drops the symbols that went before @time. Returns whether there were any. */
bool symbol_history_forget(struct symbol_history *history, uint64_t time);

/* Appends the table @now, and then the kept lines, to @out. */
void symbol_history_merge(const struct symbol_history *history, const char *now,
			  struct buffer *out);

#endif
