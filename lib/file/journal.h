/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The journal: all that is needed to finish a file or to give it a new header, stored at its end.
 * From the first change to the header until the last gap is closed, the file is not a valid trace,
 * and the journal repairs it.
 * The functions return -1 with errno set.
 */
#ifndef FLYREC_FILE_JOURNAL_H
#define FLYREC_FILE_JOURNAL_H

#include <stdint.h>

#include "base/buffer.h"

#define JOURNAL_BLOCK_SIZE 4096

/* One ring's pages, which finishing moves down to follow the previous piece without a gap. */
struct piece {
	uint64_t offset; /* when the journal was written */
	uint64_t size;
	uint64_t fingerprint;
};

struct journal {
	uint64_t trace_id;
	uint64_t origin; /* the offset at which it was written */
	uint64_t patch_offset;
	struct buffer patch; /* the final header, from that offset on */
	uint64_t data_start;
	uint64_t final_size;
	size_t piece_count;
	struct piece *pieces;

	uint64_t moved;	   /* the bytes of pieces that copying has brought to their place */
	uint64_t position; /* its current offset: closing a gap moves it */
	uint64_t footer;
};

/* Writes the journal at its origin, makes it the end of the file, and syncs. */
int journal_write(int fd, const struct journal *journal);

/*
 * Returns 1 if the file ends in a whole journal, and 0 if not. A later version gives ENOTSUP. The
 * caller clears @journal in any case.
 */
int journal_read(int fd, struct journal *journal);

/* fdatasyncs the copied pages, then stores @moved in the journal and fdatasyncs again. */
int journal_set_moved(int fd, struct journal *journal, uint64_t moved);

/*
 * Writes the final header, closes the gaps and cuts the journal off. It can be interrupted anywhere
 * and begun again, so an ordinary stop and a recovery both run it.
 */
int replay_journal(int fd, struct journal *journal);
/* The same for the journal that the file ends in. */
int replay_stored_journal(int fd);

void journal_clear(struct journal *journal);

/* Hashes the first bytes at @offset, to recognise a piece after it has moved. */
int journal_fingerprint(int fd, uint64_t offset, uint64_t *fingerprint);

#endif
