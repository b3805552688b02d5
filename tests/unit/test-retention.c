/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "unit.h"
#include "base/text.h"
#include "state/file-index.h"
#include "state/retention.h"

#define FILE_SIZE UINT64_C(1000)
#define MINUTE_MS UINT64_C(60000)

static char directory[64];
static struct credentials self;
static char reports[1024];

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind,
			UNUSED struct FTW *place)
{
	return remove(path);
}

static int set_up(UNUSED void **state)
{
	self = (struct credentials){ .uid = geteuid(), .gid = getegid() };
	reports[0] = '\0';
	text_format(directory, sizeof(directory), "/tmp/flyrec-retention-XXXXXX");
	return mkdtemp(directory) ? chdir(directory) : -1;
}

static int tear_down(UNUSED void **state)
{
	return nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* A capital awaits its hook. */
static void make_file(const char *session, char letter, uint64_t sequence, const char *trigger,
		      time_t hours_old)
{
	const struct timespec then = { .tv_sec = time(NULL) - hours_old * 3600 };
	char path[128];
	struct indexed_file file = { .path = path,
				     .owner = self.uid,
				     .sequence = sequence,
				     .bytes = FILE_SIZE,
				     .modified = then.tv_sec,
				     .pending = letter < 'a' };

	text_format(path, sizeof(path), "%s/%c", directory, letter);
	text_format(file.session, sizeof(file.session), "%s", session);
	text_format(file.trigger, sizeof(file.trigger), "%s", trigger);
	close(open(path, O_CREAT | O_WRONLY | O_CLOEXEC, 0600));
	assert_int_equal(truncate(path, FILE_SIZE), 0);
	assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){ then, then }, 0), 0);
	assert_int_equal(file_index_add(directory, &file, IGNORE_ERROR), 0);
}

/* Makes and indexes a file for each letter, the oldest first. */
static void make_files(const char *session, const char *letters)
{
	for (uint64_t sequence = 1; *letters; letters++, sequence++)
		make_file(session, *letters, sequence, "", 0);
}

/* Files a to e are from five hours to one hour old, and a and c have a trigger. */
static void make_history(void)
{
	for (int i = 0; i < 5; i++)
		make_file("s", (char)('a' + i), (uint64_t)i + 1,
			  i == 0 || i == 2 ? "marker:late" : "", 5 - i);
}

/* Notes a line for each, without the directory. */
static void note_deletion(void *context, const char *sentence)
{
	struct formatted start = text_printf("deleted %s/", directory);
	size_t used = strlen(reports);

	assert_ptr_equal(context, reports);
	assert_int_equal(strncmp(sentence, start.text, strlen(start.text)), 0);
	text_format(reports + used, sizeof(reports) - used, "%s\n", sentence + strlen(start.text));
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

TEST(files_without_a_trigger_go_first)
{
	make_history();
	assert_leaves((struct retention){ .keep_files = 4 }, 0, "acde");
	assert_leaves((struct retention){ .keep_size = 3 * FILE_SIZE }, 0, "ace");
	assert_leaves((struct retention){ .keep_files = 2 }, 0, "ce");
	assert_leaves((struct retention){ .keep_files = 1 }, 0, "e");
}

TEST(keep_time_spares_neither_a_trigger_nor_the_newest)
{
	make_history();
	assert_leaves((struct retention){ .keep_time_ms = 330 * MINUTE_MS }, 0, "abcde");
	assert_leaves((struct retention){ .keep_time_ms = 150 * MINUTE_MS }, 0, "de");
	assert_leaves((struct retention){ .keep_time_ms = 30 * MINUTE_MS }, 0, "");
}

TEST(keep_time_spares_a_file_that_awaits_its_hook)
{
	make_file("s", 'A', 1, "", 2);
	make_file("s", 'b', 2, "", 2);
	assert_leaves((struct retention){ .keep_time_ms = MINUTE_MS, .spares_pending = true }, 0,
		      "A");
}

TEST(each_deletion_is_reported_with_its_limit)
{
	make_history();
	assert_int_equal(unlink("d"), 0);
	assert_leaves((struct retention){ .keep_time_ms = 270 * MINUTE_MS,
					  .keep_files = 2,
					  .keep_size = FILE_SIZE,
					  .deleted = note_deletion,
					  .context = reports },
		      0, "e");
	assert_string_equal(reports, "a (keep-time), which was triggered by marker:late\n"
				     "b (keep-files)\n"
				     "c (keep-size), which was triggered by marker:late\n");
}

TEST(a_programs_file_replaces_its_own_users_and_no_other_incident)
{
	static const char own[] = "app: pid 9 (uid 7): slow";

	make_file("s", 'a', 1, "marker:late", 0);
	make_file("s", 'b', 2, "app: pid 8 (uid 6): app: pid 9 (uid 7): slow", 0);
	make_file("s", 'c', 3, own, 0);
	make_file("s", 'd', 4, own, 0);
	assert_leaves((struct retention){ .keep_files = 3, .incoming_trigger = own }, 1, "abd");
	make_file("s", 'e', 5, own, 0);
	assert_leaves((struct retention){ .keep_files = 3 }, 0, "abe");
	assert_leaves((struct retention){ .keep_files = 2 }, 0, "be");
}

#define IN_A_DIRECTORY(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_A_DIRECTORY(the_oldest_go_first_and_the_newest_never),
		IN_A_DIRECTORY(an_incoming_file_counts),
		IN_A_DIRECTORY(a_file_that_awaits_its_hook_is_spared),
		IN_A_DIRECTORY(changed_files_and_other_sessions_files_are_left_alone),
		IN_A_DIRECTORY(files_without_a_trigger_go_first),
		IN_A_DIRECTORY(keep_time_spares_neither_a_trigger_nor_the_newest),
		IN_A_DIRECTORY(keep_time_spares_a_file_that_awaits_its_hook),
		IN_A_DIRECTORY(each_deletion_is_reported_with_its_limit),
		IN_A_DIRECTORY(a_programs_file_replaces_its_own_users_and_no_other_incident),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
