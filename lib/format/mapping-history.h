/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Which file's code each process had at which address, over time. The lines share a text with the
 * tasks' history, and likewise come in any order of time.
 */
#ifndef FLYREC_FORMAT_MAPPING_HISTORY_H
#define FLYREC_FORMAT_MAPPING_HISTORY_H

#include "base/counts.h"
#include "format/words.h"

#define MAPPING_NO_END WORDS_NO_NUMBER
#define MAPPING_NO_ADDRESS WORDS_NO_NUMBER
#define MAPPING_NO_ID "-"

/* Followed by a uid, it marks where a JIT would list the code that is in no file. */
#define MAPPING_JIT_ID "jit:"

/* From @time on, the addresses from @start up to @end hold this; or nothing that is known. */
struct mapping {
	uint64_t time;
	uint32_t process;
	bool is_unmapped;
	uint64_t start;
	uint64_t end;
	uint64_t offset;  /* of @start in the file */
	uint64_t address; /* of @start as the file's symbols have it */
	struct line id;	  /* see kernel/program-file.h */
	struct line path; /* in the process's mount namespace */
};

void mapping_encode(const struct mapping *mapping, struct buffer *out);
/* For a line of words_next_line(). Returns false for any other kind of line. */
bool mapping_parse(struct words words, struct mapping *mapping);

static inline bool mapping_is_jit(const struct mapping *mapping)
{
	return !mapping->is_unmapped && text_starts_with(mapping->id.start, MAPPING_JIT_ID);
}

/* Initialise to zero. */
struct mapping_history {
	struct mapping *all; /* by process, then by time */
	size_t count;
};

/* Borrows @text. Returns false without memory. The caller clears @history in any case. */
bool mapping_history_read(struct mapping_history *history, const char *text);
void mapping_history_clear(struct mapping_history *history);

/* What @process had at @address at @time, or NULL. */
const struct mapping *mapping_history_find(const struct mapping_history *history, uint32_t process,
					   uint64_t address, uint64_t time);

/* Whether @mapping, one of the history's, has begun and not ended at @time. */
bool mapping_history_holds(const struct mapping_history *history, const struct mapping *mapping,
			   uint64_t time);

/*
 * Strikes out, for words_sweep(), the mappings that had ended by @time, and with @pids the ended
 * ones of all other processes. Without memory, it changes nothing.
 */
void mapping_history_strike(struct buffer *text, uint64_t time, const struct counts *pids);

#endif
