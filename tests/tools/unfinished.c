/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * unfinished FILE STATE makes a FILE.part that no test can catch a real daemon in. It has two CPUs
 * of eight pages. The file system must be able to collapse and insert ranges.
 *
 *   large        live, and the first CPU has 5 GiB of blank pages after its own
 *   patched      it has its journal and its final header, and every gap is open
 *   torn-pages   the power failed while a gap was closed: some of the last CPU's pages have moved,
 *   torn-gap     or all of them,
 *   torn-journal or half of the journal too,
 *   torn-size    or everything, and only the file's size is as it was
 */
#include <err.h>
#include <fcntl.h>
#include <linux/falloc.h>
#include <string.h>
#include <unistd.h>

#include "../support/sample.h"
#include "base/io.h"
#include "file/journal.h"
#include "file/part-private.h"

#define PAGES 8

static const char *state;

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl*)
int __wrap_replay_journal(int fd, struct journal *journal);

/* Takes the place of the replay, and ends the process in the middle of its first gap. */
int __wrap_replay_journal(int fd, struct journal *journal)
{
	off_t start = (off_t)(journal->pieces[0].offset + journal->pieces[0].size);
	off_t gap = (off_t)journal->pieces[1].offset - start, hole = (off_t)journal->footer - gap;
	int result;

	if (strcmp(state, "patched") == 0)
		_exit(io_write_at(fd, journal->patch.data, journal->patch.size,
				  journal->patch_offset) < 0);

	result = fallocate(fd, FALLOC_FL_COLLAPSE_RANGE, start, gap);

	if (strcmp(state, "torn-pages") == 0)
		hole = start + PAGES / 2 * 4096;
	if (strcmp(state, "torn-gap") == 0)
		hole = start + PAGES * 4096;

	if (strcmp(state, "torn-size") == 0)
		result |= ftruncate(fd, (off_t)journal->footer + JOURNAL_BLOCK_SIZE);
	else
		result |= fallocate(fd, FALLOC_FL_INSERT_RANGE, hole, gap);

	if (result < 0)
		err(1, "cannot tear the file");
	_exit(0);
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl*)

int main(int argc, char **argv)
{
	struct error error = { 0 };
	struct part *part;

	if (argc != 3)
		errx(2, "usage: unfinished FILE STATE");

	state = argv[2];
	part = sample_part(argv[1], 0, PAGES, progress_new(STATE_FINISHING, NULL, NULL, &error));
	if (strcmp(state, "large") != 0) {
		part_finish(part, &error);
		errx(1, "%s", error.message);
	}

	part->streams[0].size += 5 * GIB;
	if (part_sync_pages(part, &error) < 0 || part_update_header(part, false, &error) < 0)
		errx(1, "%s", error.message);

	part_free(part);
	return 0;
}
