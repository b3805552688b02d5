/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/error.h"
#include "base/mistakes.h"
#include "base/text.h"
#include "base/units.h"
#include "unit.h"

TEST(sizes_read_as_people_write_them)
{
	static const struct {
		const char *text;
		uint64_t bytes;
	} cases[] = { { "4096", 4096 },	    { "64k", 64 * KIB },    { "8M", 8 * MIB },
		      { "8 MiB", 8 * MIB }, { "1.5G", 1536 * MIB }, { "2tb", 2 * TIB } };
	uint64_t bytes;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(units_parse_size(cases[i].text, 1, &bytes));
		assert_int_equal(bytes, cases[i].bytes);
	}

	assert_true(units_parse_size("7", KIB, &bytes));
	assert_int_equal(bytes, 7 * KIB);
}

TEST(what_is_no_size_is_refused)
{
	static const char *const cases[] = { "",	 "-1", "k",    "1e3",
					     "0x10",	 "1.", "1 kk", "18446744073709551616",
					     "99999999T" };
	uint64_t bytes;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_false(units_parse_size(cases[i], 1, &bytes));
}

TEST(durations_read_as_people_write_them)
{
	static const struct {
		const char *text;
		uint64_t milliseconds;
	} cases[] = { { "500ms", 500 },	 { "10s", 10000 }, { "5min", 300000 },
		      { "1h", 3600000 }, { "0.25", 250 },  { "0.1ms", 1 } };
	uint64_t milliseconds;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(units_parse_duration(cases[i].text, &milliseconds));
		assert_int_equal(milliseconds, cases[i].milliseconds);
	}
}

TEST(only_whole_shortest_characters_are_utf8)
{
	assert_true(text_is_utf8("a\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80"));
	assert_false(text_is_utf8("\xc3"));
	assert_false(text_is_utf8("\xc0\xaf"));
	assert_false(text_is_utf8("\xed\xa0\x80"));
	assert_false(text_is_utf8("\xff"));
}

TEST(escaping_spells_out_what_could_steer_a_terminal)
{
	struct buffer out = { 0 };

	text_escape("a\n\033[0m\xc2\x9b\xff\xc3\xa9", &out);
	assert_string_equal(out.data, "a\\x0a\\x1b[0m\\xc2\\x9b\\xff\xc3\xa9");
	buffer_clear(&out);
}

TEST(a_users_newline_does_not_make_a_line_of_an_error)
{
	struct mistakes mistakes = { 0 };

	mistakes_add(&mistakes, "first %s", "a\nb");
	mistakes_add(&mistakes, "second");
	assert_string_equal(mistakes.all.message, "first a?b\nsecond");
}

TEST(setting_an_error_never_reads_what_was_there)
{
	struct error error;

	memset(&error, 'x', sizeof(error));
	error.message[100] = '\0';
	error_usage(&error, "wrong");
	assert_string_equal(error.message, "wrong");
	assert_int_equal(error.code, 0);
}

TEST(a_long_error_is_cut_and_stays_utf8)
{
	struct error error = { 0 };

	for (int i = 0; i < 2000; i++)
		error_append(&error, "\xe2\x82\xac");
	assert_true(text_ends_with(error.message, "..."));
	assert_true(text_is_utf8(error.message));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sizes_read_as_people_write_them),
		cmocka_unit_test(what_is_no_size_is_refused),
		cmocka_unit_test(durations_read_as_people_write_them),
		cmocka_unit_test(only_whole_shortest_characters_are_utf8),
		cmocka_unit_test(escaping_spells_out_what_could_steer_a_terminal),
		cmocka_unit_test(a_users_newline_does_not_make_a_line_of_an_error),
		cmocka_unit_test(setting_an_error_never_reads_what_was_there),
		cmocka_unit_test(a_long_error_is_cut_and_stays_utf8),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
