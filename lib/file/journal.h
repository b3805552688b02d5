/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * All that is needed to finish a file, kept at its end. From the first change to the header until
 * the last gap is closed the file is no valid trace, and this is what repairs it. The functions
 * return -1 with errno set.
 */
#ifndef FLYREC_FILE_JOURNAL_H
#define FLYREC_FILE_JOURNAL_H

#include <stdint.h>

#include "base/buffer.h"

#define JOURNAL_BLOCK_SIZE 4096

/* Pages that are to follow those of the piece before, without a gap. */
struct piece {
	uint64_t offset; /* when the journal was written */
	uint64_t size;
	uint64_t fingerprint;
};

struct journal {
	uint64_t trace_id;
	uint64_t origin; /* where it was written */
	uint64_t patch_offset;
	struct buffer patch; /* the final header, from that offset on */
	uint64_t data_start;
	uint64_t final_size;
	size_t piece_count;
	struct piece *pieces;

	uint64_t moved;	   /* the bytes of pieces that copying has brought to their place */
	uint64_t position; /* where it is now: closing a gap moves it */
	uint64_t footer;
};

/* Writes the journal at its origin, makes it the end of the file, and syncs. */
int journal_write(int fd, const struct journal *journal);

/*
 * Returns 1 if the file ends in a whole journal, and 0 if not. One of a later version is ENOTSUP.
 * The caller clears @journal in any case.
 */
int journal_read(int fd, struct journal *journal);

/* Syncs the copied pages, and then the new count. */
int journal_set_moved(int fd, struct journal *journal, uint64_t moved);

/*
 * Writes the final header, closes the gaps and cuts the journal off. It can be interrupted anywhere
 * and begun again, so an ordinary stop and a recovery both run it.
 */
int replay_journal(int fd, struct journal *journal);

void journal_clear(struct journal *journal);

/* Tells one run of pages from another by its beginning. */
int journal_fingerprint(int fd, uint64_t offset, uint64_t *fingerprint);

#endif
