/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "unit.h"
#include "base/text.h"
#include "state/file-index.h"
#include "state/retention.h"

#define FILE_SIZE UINT64_C(1000)

static char directory[64];
static struct credentials self;

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind,
			UNUSED struct FTW *place)
{
	return remove(path);
}

static int set_up(UNUSED void **state)
{
	self = (struct credentials){ .uid = geteuid(), .gid = getegid() };
	text_format(directory, sizeof(directory), "/tmp/flyrec-retention-XXXXXX");
	return mkdtemp(directory) ? chdir(directory) : -1;
}

static int tear_down(UNUSED void **state)
{
	return nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* Makes and indexes a file for each letter, the oldest first. A capital awaits its hook. */
static void make_files(const char *session, const char *letters)
{
	for (uint64_t sequence = 1; *letters; letters++, sequence++) {
		char path[128];
		struct indexed_file file = { .path = path,
					     .owner = self.uid,
					     .sequence = sequence,
					     .bytes = FILE_SIZE,
					     .pending = *letters < 'a' };
		struct stat status;

		text_format(path, sizeof(path), "%s/%c", directory, *letters);
		text_format(file.session, sizeof(file.session), "%s", session);
		close(open(path, O_CREAT | O_WRONLY | O_CLOEXEC, 0600));
		assert_int_equal(truncate(path, FILE_SIZE), 0);
		assert_int_equal(stat(path, &status), 0);
		file.modified = status.st_mtime;
		assert_int_equal(file_index_add(directory, &file, IGNORE_ERROR), 0);
	}
}

static void assert_leaves(struct retention limits, uint64_t incoming, const char *expected)
{
	char left[32] = "";

	limits.state_dir = directory;
	limits.session = "s";
	limits.owner = &self;
	assert_int_equal(retention_apply(&limits, incoming, IGNORE_ERROR), 0);

	for (const char *letter = "AabcdeXxy"; *letter; letter++)
		if (access((char[]){ *letter, '\0' }, F_OK) == 0)
			left[strlen(left)] = *letter;
	assert_string_equal(left, expected);
}

TEST(the_oldest_go_first_and_the_newest_never)
{
	make_files("s", "abcde");
	assert_leaves((struct retention){ 0 }, 0, "abcde");
	assert_leaves((struct retention){ .keep_files = 4 }, 0, "bcde");
	assert_leaves((struct retention){ .keep_size = 3 * FILE_SIZE }, 0, "cde");
	assert_leaves((struct retention){ .keep_size = 3 * FILE_SIZE }, 1, "de");
	assert_leaves((struct retention){ .keep_size = 1 }, FILE_SIZE, "e");
}

TEST(an_incoming_file_counts)
{
	make_files("s", "abc");
	assert_leaves((struct retention){ .keep_files = 3 }, 1, "bc");
}

TEST(a_file_that_awaits_its_hook_is_spared)
{
	make_files("s", "Abcd");
	assert_leaves((struct retention){ .keep_files = 2, .spares_pending = true }, 0, "Ad");
	assert_leaves((struct retention){ .keep_files = 1 }, 0, "d");
}

TEST(changed_files_and_other_sessions_files_are_left_alone)
{
	make_files("s", "abcd");
	make_files("s2", "xy");
	assert_int_equal(truncate("a", 1), 0);
	assert_int_equal(unlink("c"), 0);
	assert_leaves((struct retention){ .keep_files = 2 }, 0, "abdxy");
	assert_leaves((struct retention){ .keep_files = 1 }, 0, "adxy");
}

#define IN_A_DIRECTORY(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_A_DIRECTORY(the_oldest_go_first_and_the_newest_never),
		IN_A_DIRECTORY(an_incoming_file_counts),
		IN_A_DIRECTORY(a_file_that_awaits_its_hook_is_spared),
		IN_A_DIRECTORY(changed_files_and_other_sessions_files_are_left_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
