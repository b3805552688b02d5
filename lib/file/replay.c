/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Replays a journal: writes the final header, and closes the gaps by collapsing or copying. */
#include <errno.h>
#include <fcntl.h>
#include <linux/falloc.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/io.h"
#include "file/journal.h"

#define LARGEST_COPY (64 * MIB)
#define SMALLEST_COPY (16 * KIB)
#define LARGEST_UNDO (4 * MIB)
#define F2FS_MAGIC 0xf2f52010U

static int write_header(int fd, const struct journal *journal)
{
	static const char zeros[JOURNAL_BLOCK_SIZE];

	if (io_write_at(fd, journal->patch.data, journal->patch.size, journal->patch_offset) < 0)
		return -1;

	for (uint64_t at = journal->patch_offset + journal->patch.size; at < journal->data_start;
	     at += sizeof(zeros))
		if (io_write_at(fd, zeros, (size_t)MIN(sizeof(zeros), journal->data_start - at),
				at) < 0)
			return -1;

	return 0;
}

static uint64_t gap_start(const struct journal *journal, size_t piece)
{
	return piece ? journal->pieces[piece - 1].offset + journal->pieces[piece - 1].size :
		       journal->data_start;
}

static uint64_t gap_size(const struct journal *journal, size_t piece)
{
	return journal->pieces[piece].offset - gap_start(journal, piece);
}

/* Gaps close from last to first, so the distance the journal has moved tells which are closed. */
static int count_open_gaps(const struct journal *journal, size_t *open)
{
	uint64_t closed = journal->origin - journal->position;

	for (*open = journal->piece_count; *open && gap_size(journal, *open - 1) <= closed; --*open)
		closed -= gap_size(journal, *open - 1);
	return closed ? io_fail(EUCLEAN) : 0;
}

static int collapse(int fd, struct journal *journal, uint64_t offset, uint64_t size)
{
	if (!size)
		return 0;
	if (fallocate(fd, FALLOC_FL_COLLAPSE_RANGE, (off_t)offset, (off_t)size) < 0)
		return -1;

	/* A hole that a power cut left in the journal is not counted in its position. */
	if (offset < journal->footer)
		journal->footer -= size;
	journal->position -= size;
	return 0;
}

/*
 * A file system collapses a gap by moving extents down one by one. After a failure or a power cut,
 * the piece's first pages are in their new place and the gap lies after them: a tear. Sets *@moved
 * to the size of those pages, which is 0 if the last open gap is not torn.
 */
static int measure_tear(int fd, const struct journal *journal, size_t open, uint64_t *moved)
{
	const struct piece *piece = &journal->pieces[open - 1];
	uint64_t start = gap_start(journal, open - 1), found;
	off_t hole;

	*moved = 0;
	if (journal_fingerprint(fd, piece->offset, &found) < 0)
		return -1;
	if (found == piece->fingerprint)
		return 0;

	if (journal_fingerprint(fd, start, &found) < 0)
		return -1;
	if (found != piece->fingerprint)
		return io_fail(EUCLEAN);

	hole = lseek(fd, (off_t)start, SEEK_HOLE);
	if (hole < 0)
		return -1;

	*moved = (uint64_t)hole - start;
	return 0;
}

static int collapse_gaps(int fd, struct journal *journal, size_t *open)
{
	uint64_t moved;

	if (measure_tear(fd, journal, *open, &moved) < 0)
		return -1;

	for (; *open; --*open) {
		size_t piece = *open - 1;

		if (collapse(fd, journal, gap_start(journal, piece) + moved,
			     gap_size(journal, piece)) < 0)
			return -1;
		moved = 0;
	}

	return 0;
}

/*
 * Copies what a torn collapse has moved back up, the last pages first. A step leaves some of the
 * hole, so after a crash the tear can be measured again.
 */
static int undo_tear(int fd, const struct journal *journal, size_t open)
{
	uint64_t start = gap_start(journal, open - 1), gap = gap_size(journal, open - 1);
	uint64_t largest = MIN(round_down(gap / 2, JOURNAL_BLOCK_SIZE), LARGEST_UNDO);
	uint64_t left;

	if (measure_tear(fd, journal, open, &left) < 0)
		return -1;
	if (left && start + left + gap > journal->position)
		return io_fail(EUCLEAN);

	while (left) {
		uint64_t step = MIN(left, MAX(largest, JOURNAL_BLOCK_SIZE));

		left -= step;
		if (io_copy(fd, start + left, fd, start + left + gap, step) < 0 ||
		    fdatasync(fd) < 0 || io_punch(fd, start + left, step) < 0 || fdatasync(fd) < 0)
			return -1;
	}

	return 0;
}

/* f2fs collapses by visiting every block of the holes, and with mode=lfs gives up half way. */
static bool collapses_badly(int fd)
{
	struct statfs disk;

	return fstatfs(fd, &disk) == 0 && (uint32_t)disk.f_type == F2FS_MAGIC;
}

/* A collapse that failed may have moved the journal too. */
static int find_journal_again(int fd, struct journal *journal, size_t *open)
{
	struct journal now;
	int found = journal_read(fd, &now);

	journal->position = now.position;
	journal->footer = now.footer;
	journal_clear(&now);
	if (found <= 0)
		return found < 0 ? -1 : io_fail(EUCLEAN);
	return count_open_gaps(journal, open);
}

/* Where the file system cannot collapse, the gaps stay open and any tear is undone. */
static int try_to_collapse(int fd, struct journal *journal, size_t *open)
{
	if (!collapses_badly(fd)) {
		if (collapse_gaps(fd, journal, open) == 0)
			return 0;
		if (errno != EOPNOTSUPP && errno != EINVAL && errno != ENOSYS)
			return -1;
		if (find_journal_again(fd, journal, open) < 0)
			return -1;
	}

	return *open ? undo_tear(fd, journal, *open) : 0;
}

/* A step never overlaps its source, which stays whole until the journal counts the step. */
static int copy_down(int fd, struct journal *journal, uint64_t from, uint64_t size)
{
	uint64_t largest = LARGEST_COPY;

	while (size) {
		uint64_t to = journal->data_start + journal->moved;
		uint64_t step = from == to ? size : MIN(MIN(size, largest), from - to);

		if (from != to && io_copy(fd, from, fd, to, step) < 0) {
			if ((errno != ENOSPC && errno != EDQUOT) || step <= SMALLEST_COPY)
				return -1;
			largest = round_up(step / 4, SMALLEST_COPY);
			io_punch(fd, to, step);
			continue;
		}

		if (journal_set_moved(fd, journal, journal->moved + step) < 0)
			return -1;
		if (from != to)
			io_punch(fd, from, step);
		from += step;
		size -= step;
	}

	return 0;
}

static int copy_pieces(int fd, struct journal *journal, size_t open)
{
	uint64_t from = 0, passed = 0;

	for (size_t i = 0; i < journal->piece_count; i++) {
		const struct piece *piece = &journal->pieces[i];
		uint64_t done = MIN(journal->moved - passed, piece->size);

		if (i < open)
			from = piece->offset;
		if (copy_down(fd, journal, from + done, piece->size - done) < 0)
			return -1;
		from += piece->size;
		passed += piece->size;
	}

	return 0;
}

int replay_journal(int fd, struct journal *journal)
{
	size_t open;

	if (count_open_gaps(journal, &open) < 0 || write_header(fd, journal) < 0)
		return -1;
	if (open && !journal->moved && try_to_collapse(fd, journal, &open) < 0)
		return -1;
	if (open && copy_pieces(fd, journal, open) < 0)
		return -1;

	if (fdatasync(fd) < 0 || ftruncate(fd, (off_t)journal->final_size) < 0)
		return -1;
	return fdatasync(fd);
}
