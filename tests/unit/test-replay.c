/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A stand-in for fallocate() plays a file system whose collapse gives up halfway. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/io.h"
#include "unit.h"
#include "file/journal.h"

#define BLOCK ((uint64_t)JOURNAL_BLOCK_SIZE)
#define PIECES 3
#define PIECE_BLOCKS 8

static unsigned int good_collapses;
static uint64_t blocks_before_failure;

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl*)
#if defined(__GLIBC__) && defined(_FILE_OFFSET_BITS)
#define __real_fallocate __real_fallocate64
#define __wrap_fallocate __wrap_fallocate64
#endif
int __real_fallocate(int fd, int mode, off_t offset, off_t size);
int __wrap_fallocate(int fd, int mode, off_t offset, off_t size);

/* Returns how many of @most blocks with data it has moved down by @distance. */
static uint64_t move_blocks(int fd, off_t from, off_t distance, uint64_t most)
{
	uint64_t moved = 0;

	for (; moved < most && (from = lseek(fd, from, SEEK_DATA)) >= 0; moved++) {
		assert_int_equal(
			io_copy(fd, (uint64_t)from, fd, (uint64_t)(from - distance), BLOCK), 0);
		assert_int_equal(io_punch(fd, (uint64_t)from, BLOCK), 0);
	}

	return moved;
}

int __wrap_fallocate(int fd, int mode, off_t offset, off_t size)
{
	if (mode != FALLOC_FL_COLLAPSE_RANGE)
		return __real_fallocate(fd, mode, offset, size);

	if (good_collapses) {
		good_collapses--;
		move_blocks(fd, offset + size, size, UINT64_MAX);
		return ftruncate(fd, lseek(fd, 0, SEEK_END) - size);
	}

	blocks_before_failure -= move_blocks(fd, offset + size, size, blocks_before_failure);
	errno = EOPNOTSUPP;
	return -1;
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl*)

/* Block N of the pages is filled with the byte N + 1. */
static int make_file(uint64_t gap)
{
	struct piece pieces[PIECES];
	struct journal journal = { .data_start = BLOCK,
				   .final_size = (1 + PIECES * PIECE_BLOCKS) * BLOCK,
				   .piece_count = PIECES,
				   .pieces = pieces };
	int fd = memfd_create("pieces", MFD_CLOEXEC);
	uint64_t at = BLOCK;
	char block[BLOCK];

	for (int i = 0; i < PIECES; i++) {
		at += gap;
		pieces[i] = (struct piece){ .offset = at, .size = PIECE_BLOCKS * BLOCK };
		for (int n = 0; n < PIECE_BLOCKS; n++, at += BLOCK) {
			memset(block, i * PIECE_BLOCKS + n + 1, BLOCK);
			assert_int_equal(io_write_at(fd, block, BLOCK, at), 0);
		}
		assert_int_equal(journal_fingerprint(fd, pieces[i].offset, &pieces[i].fingerprint),
				 0);
	}

	journal.origin = at + gap;
	assert_int_equal(journal_write(fd, &journal), 0);
	return fd;
}

static void assert_replays_whole(int fd)
{
	char block[BLOCK], expected[BLOCK];
	struct journal journal;

	assert_int_equal(journal_read(fd, &journal), 1);
	assert_int_equal(replay_journal(fd, &journal), 0);
	assert_int_equal(lseek(fd, 0, SEEK_END), journal.final_size);
	for (int n = 1; n <= PIECES * PIECE_BLOCKS; n++) {
		memset(expected, n, BLOCK);
		assert_int_equal(io_read_at(fd, block, BLOCK, (uint64_t)n * BLOCK), 0);
		assert_int_equal(memcmp(block, expected, BLOCK), 0);
	}

	journal_clear(&journal);
	close(fd);
}

TEST(a_collapse_that_fails_after_any_block_costs_no_page)
{
	static const uint64_t gaps[] = { 2 * BLOCK, 5 * BLOCK, 64 * BLOCK };

	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++) {
		for (unsigned int good = 0; good < PIECES; good++) {
			/* The journal's two blocks follow the pages. */
			for (uint64_t blocks = 0; blocks <= (good + 1) * PIECE_BLOCKS + 2;
			     blocks++) {
				good_collapses = good;
				blocks_before_failure = blocks;
				assert_replays_whole(make_file(gaps[i]));
			}
		}
	}
}

TEST(a_journal_is_read_from_a_copy_whose_zeros_have_become_holes)
{
	struct journal journal = { .origin = 8 * BLOCK,
				   .data_start = 4 * BLOCK,
				   .final_size = 4 * BLOCK },
		       found;
	int fd = memfd_create("sparse", MFD_CLOEXEC);

	buffer_fill(&journal.patch, 'a', BLOCK);
	buffer_fill(&journal.patch, 0, BLOCK);
	buffer_fill(&journal.patch, 'b', BLOCK);
	assert_int_equal(io_write_at(fd, journal.patch.data, BLOCK, 0), 0);
	assert_int_equal(journal_write(fd, &journal), 0);
	assert_int_equal(io_punch(fd, journal.origin + BLOCK, BLOCK), 0);

	assert_int_equal(journal_read(fd, &found), 1);
	assert_true(buffer_equal(&found.patch, &journal.patch));
	assert_int_equal(found.position, journal.origin);
	journal_clear(&found);
	journal_clear(&journal);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_collapse_that_fails_after_any_block_costs_no_page),
		cmocka_unit_test(a_journal_is_read_from_a_copy_whose_zeros_have_become_holes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
