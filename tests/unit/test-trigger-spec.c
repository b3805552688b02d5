/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <limits.h>
#include <sys/syscall.h>

#include "unit.h"
#include "format/system-calls.h"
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
		{ "latency:function  ext4:ext4_sync_file 2 ms if pid == 1", "ext4:ext4_sync_file" },
		{ "latency:function /a+1/b+2:C::f(int, char) const 2ms",
		  "/a+1/b+2:C::f(int, char) const" },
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
		{ "latency:disk 2ms", "wakeup, block, syscall, irq or function" },
		{ "latency:function 2ms", "expected a function and a time" },
		{ "latency:function 2 ms", "expected a function and a time" },
		{ "latency:function vfs_read", "expected a function and a time" },
		{ "latency:function /bin/a:f+0x4 2ms", "without an offset" },
		{ "latency:function vfs_read%return 2ms", "without an offset" },
		{ "latency:function ./a:f 2ms", "absolute path" },
		{ "latency:function /bin/a 2ms", "/PATH:SYMBOL" },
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

TEST(only_what_id_is_compared_with_is_a_system_call)
{
	CLEANUP(buffer_clear) struct buffer out = { 0 };
	struct error error;

	assert_int_equal(
		system_calls_translate("(id==fsync||id != 'read')&&comm == \"id == read\" && "
				       "common_pid != id && id > 0x10",
				       true, &out, &error),
		0);
	assert_string_equal(out.data, text_printf("(id==%d||id != %d)&&comm == \"id == read\" && "
						  "common_pid != id && id > 0x10",
						  SYS_fsync, SYS_read)
					      .text);
	assert_string_equal(system_call_name(SYS_fsync), "fsync");
	assert_null(system_call_name(-1));

	assert_int_equal(system_calls_translate("id == fsynk", true, &out, &error), -1);
	assert_contains(error.message, "did you mean fsync?");
	assert_int_equal(system_calls_translate("id == fsync", false, &out, &error), -1);
	assert_contains(error.message, "give the number");
	assert_int_equal(system_calls_translate("id == 74", false, &out, &error), 0);
}

TEST(another_machines_system_calls_get_no_names)
{
	struct event_field id = { .size = sizeof(long) };

	assert_true(system_calls_are_known(&id, NULL));
	assert_false(system_calls_are_known(&id, "Linux host 6.1.0 vax"));
	id.size = sizeof(long) == 4 ? 8 : 4;
	assert_false(system_calls_are_known(&id, NULL));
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
		cmocka_unit_test(only_what_id_is_compared_with_is_a_system_call),
		cmocka_unit_test(another_machines_system_calls_get_no_names),
		cmocka_unit_test(a_bare_unit_is_a_service_and_a_path_is_no_unit),
		cmocka_unit_test(a_name_cannot_end_its_string_in_a_filter),
		cmocka_unit_test(a_cgroups_stall_counts_within_its_window_and_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
