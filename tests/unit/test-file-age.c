/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <time.h>

#include "unit.h"
#include "state/file-age.h"

#define HOUR UINT64_C(3600000)
#define DATE UINT64_C(1800000000000)
#define UNTRUSTED 0

static struct file_age age;

static void finish_at(struct clock_reading now)
{
	age = file_age_begin(&now, 0);
}

/* As retention does: the age is stored only if it asks for that. */
static uint64_t hours_at(struct clock_reading now)
{
	struct file_age advanced = age;

	if (file_age_advance(&advanced, 0, &now, HOUR / 2)) {
		json_auto_t *stored = file_age_encode(&advanced);

		age = file_age_decode(stored);
	}
	return advanced.ms / HOUR;
}

#define AT(boot, hours_up, date) ((struct clock_reading){ boot, (hours_up) * HOUR, date })

TEST(within_a_boot_only_the_uptime_counts)
{
	finish_at(AT("a", 1, DATE));
	assert_int_equal(hours_at(AT("a", 3, DATE + 1000 * HOUR)), 2);
	assert_int_equal(hours_at(AT("a", 4, DATE - 1000 * HOUR)), 3);
	assert_int_equal(hours_at(AT("a", 5, UNTRUSTED)), 4);
}

TEST(the_time_off_counts_once_the_date_is_trusted)
{
	finish_at(AT("a", 1, DATE));
	assert_int_equal(hours_at(AT("b", 2, UNTRUSTED)), 2);
	assert_int_equal(hours_at(AT("b", 3, DATE + 100 * HOUR)), 100);
}

TEST(a_file_from_before_the_clock_was_set_gets_its_date_then)
{
	finish_at(AT("a", 1, UNTRUSTED));
	assert_int_equal(hours_at(AT("a", 3, DATE)), 2);
	assert_int_equal(hours_at(AT("b", 1, DATE + 10 * HOUR)), 12);
}

TEST(without_a_clock_the_uptimes_add_up)
{
	finish_at(AT("a", 1, UNTRUSTED));
	assert_int_equal(hours_at(AT("a", 8, UNTRUSTED)), 7);
	assert_int_equal(hours_at(AT("b", 8, UNTRUSTED)), 15);
	assert_int_equal(hours_at(AT("c", 1, DATE)), 16);
}

TEST(a_date_that_is_behind_after_a_reboot_stops_no_ageing)
{
	finish_at(AT("a", 1, DATE));
	assert_int_equal(hours_at(AT("b", 5, DATE - 1000 * HOUR)), 5);
}

TEST(an_entry_without_an_age_goes_by_its_mtime_unless_that_is_of_1970)
{
	age = file_age_decode(NULL);
	assert_true(file_age_advance(&age, time(NULL) - 7200, &AT("a", 9, UNTRUSTED), HOUR));
	assert_int_equal(age.ms / HOUR, 2);

	age = file_age_decode(NULL);
	assert_true(file_age_advance(&age, 1000, &AT("a", 9, DATE), HOUR));
	assert_int_equal(age.ms, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(within_a_boot_only_the_uptime_counts),
		cmocka_unit_test(the_time_off_counts_once_the_date_is_trusted),
		cmocka_unit_test(a_file_from_before_the_clock_was_set_gets_its_date_then),
		cmocka_unit_test(without_a_clock_the_uptimes_add_up),
		cmocka_unit_test(a_date_that_is_behind_after_a_reboot_stops_no_ageing),
		cmocka_unit_test(an_entry_without_an_age_goes_by_its_mtime_unless_that_is_of_1970),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
