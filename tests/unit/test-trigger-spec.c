/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <limits.h>

#include "unit.h"
#include "kernel/cgroup.h"
#include "trigger/pressure.h"
#include "trigger/triggers-private.h"
#include "options/trigger-spec.h"

TEST(a_latency_is_read_as_people_type_it)
{
	static const char *const texts[] = { "latency:wakeup 2ms if pid == 1",
					     " latency:Wakeup  2000us  if pid == 1",
					     "latency:wakeup 0.002s\tif pid == 1",
					     "latency:wakeup 2 ms if pid == 1" };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		CLEANUP(trigger_spec_clear) struct trigger_spec spec = { 0 };

		assert_int_equal(trigger_spec_parse(&spec, texts[i], IGNORE_ERROR), 0);
		assert_int_equal(spec.kind, TRIGGER_LATENCY);
		assert_int_equal(spec.latency.kind, LATENCY_WAKEUP);
		assert_int_equal(spec.latency.threshold_us, 2000);
		assert_string_equal(spec.filter, "pid == 1");
	}
}

TEST(a_subject_is_what_the_kernel_calls_it)
{
	static const char *const cases[][2] = {
		{ "exit: nginx ", "nginx" },
		{ "exit:/usr/sbin/nginx", "nginx" },
		{ "exit:a-name-of-more-than-15", "a-name-of-more-" },
		{ "pressure:io 200ms/2s in a/b", "/a/b" },
		{ "pressure:io 200ms/2s in /sys/fs/cgroup//a/b/ ", "/a/b" },
		{ "pressure:io 200ms/2s in 0::/a in b", "/a in b" },
		{ "pressure:io 200ms/2s in /sys/fs/cgroup", "/" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(trigger_spec_clear) struct trigger_spec spec = { 0 };

		assert_int_equal(trigger_spec_parse(&spec, cases[i][0], IGNORE_ERROR), 0);
		assert_string_equal(spec.subject, cases[i][1]);
	}
}

TEST(a_mistake_is_named)
{
	static const char *const cases[][2] = {
		{ "latency:disk 2ms", "wakeup, block, syscall or irq" },
		{ "latency:irq", "expected a time" },
		{ "latency:irq 2", "with a unit" },
		{ "latency:irq 0us", "from 1us to 60min" },
		{ "latency:irq 61min", "from 1us to 60min" },
		{ "latency:irq 2ms if", "expected a filter" },
		{ "exit:", "the name of a process" },
		{ "app:", "expected a glob" },
		{ "exit:it's \"a\"", "both kinds of quote" },
		{ "pressure:io 200ms/2s in", "expected a cgroup" },
		{ "pressure:io 200ms/2s in a/../..", "'..'" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(trigger_spec_clear) struct trigger_spec spec = { 0 };
		struct error error = { 0 };

		assert_int_equal(trigger_spec_parse(&spec, cases[i][0], &error), -1);
		assert_contains(error.message, cases[i][1]);
	}
}

TEST(a_bare_unit_is_a_service_and_a_path_is_no_unit)
{
	char unit[NAME_MAX + 1];

	assert_int_equal(cgroup_parse_unit("getty@tty1", unit, IGNORE_ERROR), 0);
	assert_string_equal(unit, "getty@tty1.service");
	assert_int_equal(cgroup_parse_unit("machine.slice", unit, IGNORE_ERROR), 0);
	assert_string_equal(unit, "machine.slice");
	assert_int_equal(cgroup_parse_unit("../../etc/shadow", unit, IGNORE_ERROR), -1);
}

TEST(a_name_cannot_end_its_string_in_a_filter)
{
	CLEANUP(strlist_clear) struct strlist names = { 0 };
	CLEANUP(buffer_clear) struct buffer filter = { 0 };

	strlist_add(&names, "a\" || \"b");
	strlist_add(&names, "it's");
	exits_add_filter("comm", &names, &filter);
	assert_string_equal(filter.data, "comm == 'a\" || \"b' || comm == \"it's\"");
}

static uint64_t stall_at(struct pressure_history *history, uint64_t time_ms, uint64_t total_ms)
{
	static const struct pressure_limit limit = { "io", 200, 1000 };

	return pressure_history_add(history, &limit,
				    (struct pressure_sample){ time_ms, total_ms * 1000 }) /
	       1000;
}

TEST(a_cgroups_stall_counts_within_its_window_and_once)
{
	struct pressure_history history = { 0 };

	assert_int_equal(stall_at(&history, 0, 5000), 0);
	assert_int_equal(stall_at(&history, 900, 5150), 0);
	assert_int_equal(stall_at(&history, 1800, 5300), 0);
	assert_int_equal(stall_at(&history, 1900, 5360), 210);
	assert_int_equal(stall_at(&history, 2800, 6000), 0);

	/* The cgroup has been made anew. */
	assert_int_equal(stall_at(&history, 3000, 10), 0);
	assert_int_equal(stall_at(&history, 3300, 310), 300);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_latency_is_read_as_people_type_it),
		cmocka_unit_test(a_subject_is_what_the_kernel_calls_it),
		cmocka_unit_test(a_mistake_is_named),
		cmocka_unit_test(a_bare_unit_is_a_service_and_a_path_is_no_unit),
		cmocka_unit_test(a_name_cannot_end_its_string_in_a_filter),
		cmocka_unit_test(a_cgroups_stall_counts_within_its_window_and_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
