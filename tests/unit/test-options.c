/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/cpus.h"
#include "base/mistakes.h"
#include "unit.h"
#include "options/options.h"
#include "kernel/catalog.h"

#define APPLY(settings, ...) apply(settings, (const char *[]){ __VA_ARGS__, NULL })

static struct error apply(struct settings *settings, const char **words)
{
	struct mistakes mistakes = { 0 };
	struct error error;

	settings_init(settings);
	for (; *words; words += 2)
		mistakes_note(&mistakes, option_apply(settings, words[0], words[1], &error),
			      &error);
	mistakes_note(&mistakes, settings_check(settings, &error), &error);
	return mistakes.all;
}

#define assert_refused(cause, ...)                                  \
	do {                                                        \
		struct settings settings;                           \
		struct error error = APPLY(&settings, __VA_ARGS__); \
		assert_contains(error.message, cause);              \
		settings_clear(&settings);                          \
	} while (0)

TEST(filters_exclusions_and_buffers_apply_in_order)
{
	struct settings settings;
	struct error error = APPLY(&settings, "event", "a", "event", "b c", "filter", "x > 1",
				   "filter", "y < 2", "exclude", "yes", "event", "d", "buffer",
				   "more", "event", "e", "buffer-size", "8");
	const struct selection *first = settings.buffers[0].selections;

	assert_string_equal(error.message, "");
	assert_null(first[0].filter);
	assert_string_equal(first[1].filter, "(x > 1) && (y < 2)");
	assert_string_equal(first[2].filter, first[1].filter);
	assert_false(first[2].excluded);
	assert_true(first[3].excluded);
	assert_false(settings.buffers[1].selections[0].excluded);
	assert_int_equal(settings.buffers[0].size, 0);
	assert_int_equal(settings.buffers[1].size, 8 * KIB);
	assert_null(settings.privileged);
	settings_clear(&settings);
}

TEST(what_does_not_go_together_is_refused)
{
	assert_refused("must follow the event", "filter", "x");
	assert_refused("must follow the event", "event", "a", "buffer", "b", "filter", "x");
	assert_refused("--func-stack needs -l", "tracer", "function", "func-stack", "yes");
	assert_refused("-g needs -p function_graph", "graph-function", "f");
	assert_refused("-c needs -F or -P", "children", "yes");
	assert_refused("would erase", "adopt", "top", "clock", "mono");
	assert_refused("cannot hold other buffers", "tracer", "wakeup", "buffer", "b");
	assert_refused("not 6 or 7", "file-version", "8");
	assert_refused("not zstd, zstd:LEVEL, any or none", "compression", "zlib");
	assert_refused("zstd's level", "compression", "zstd:20");
	assert_refused("two probes are called f", "kprobe", "f", "kprobe", "p:f g");
}

TEST(a_trigger_is_one_of_four_kinds)
{
	struct settings settings;

	assert_string_equal(APPLY(&settings, "trigger", "irq:* if(irq == 1)", "trigger",
				  "marker: a if b", "trigger", "traceoff", "trigger",
				  "pressure:io  200ms/2s", "trigger", "traceoff")
				    .message,
			    "");
	assert_int_equal(settings.trigger_count, 4);
	assert_string_equal(settings.triggers[0].subject, "irq:*");
	assert_string_equal(settings.triggers[0].filter, "(irq == 1)");
	assert_string_equal(settings.triggers[1].subject, " a if b");
	assert_int_equal(settings.triggers[2].kind, TRIGGER_TRACEOFF);
	assert_int_equal(settings.triggers[3].pressure.stall_ms, 200);
	assert_int_equal(settings.triggers[3].pressure.window_ms, 2000);
	settings_clear(&settings);
}

TEST(a_malformed_trigger_is_explained)
{
	assert_refused("expected SYSTEM:EVENT", "trigger", "sched_switch when x");
	assert_refused("expected SYSTEM:EVENT", "trigger", "sched_switch if ");
	assert_refused("from 1 to 120 bytes", "trigger", "marker:");
	assert_refused("not on 'disk'", "trigger", "pressure:disk 1s/2s");
	assert_refused("expected STALL/WINDOW", "trigger", "pressure:io 1s");
	assert_refused("500ms to 10s", "trigger", "pressure:io 1s/1min");
	assert_refused("length of the window", "trigger", "pressure:io 3s/2s");
}

#define assert_implies(flight, action, ...)                                     \
	do {                                                                    \
		struct settings settings;                                       \
		assert_string_equal(APPLY(&settings, __VA_ARGS__).message, ""); \
		assert_int_equal(settings_is_flight(&settings), flight);        \
		assert_int_equal(settings_action(&settings), action);           \
		settings_clear(&settings);                                      \
	} while (0)

TEST(the_mode_and_the_action_follow_from_each_other)
{
	assert_implies(true, ACTION_DUMP, "trigger", "traceoff");
	assert_implies(true, ACTION_STOP, "trigger", "traceoff", "window", "8M", "trigger-action",
		       "stop");
	assert_implies(false, ACTION_STOP, "trigger", "traceoff", "mode", "stream");
	assert_implies(false, ACTION_ROTATE, "trigger", "traceoff", "rotate-time", "1h");

	assert_refused("dumped, not rotated", "mode", "flight", "rotate-size", "1G");
	assert_refused("needs --mode flight", "mode", "stream", "trigger", "traceoff",
		       "trigger-action", "dump");
	assert_refused("need a --trigger", "trigger-delay", "1s");
	assert_refused("one worst case", "tracer", "wakeup", "mode", "flight");
	assert_refused("is not stream or flight", "mode", "ring");
}

TEST(a_value_cannot_become_a_second_command_or_another_path)
{
	assert_refused("not one line", "kprobe", "p:a f\n-:other/probe");
	assert_refused("not one line", "event", "a", "filter", "x\ny");
	assert_refused("has no group", "kprobe", "p:other/name f");
	assert_refused("expected [p|r", "kprobe", "-:other/probe");
	assert_refused("can only be added", "event", "a", "event-trigger", "!traceoff");
	assert_refused("not a plain name", "option", "a ../tracing_on");
	assert_refused("not a plain name", "adopt", "..");
	assert_refused("cannot name a buffer", "buffer", "a/b");
	assert_refused("not a list of process ids", "pid", "../self");
}

TEST(all_that_is_global_or_acts_on_the_kernel_is_roots)
{
	static const char *const cases[][2] = {
		{ "kprobe", "f" },	   { "uprobe", "/a:0x1" },
		{ "top", "yes" },	   { "adopt", "top" },
		{ "priority", "1" },	   { "option", "record-tgid" },
		{ "tracer", "hwlat" },	   { "function", "f:traceoff" },
		{ "graph-function", "f" }, { "max-graph-depth", "1" },
		{ "event-trigger", "a" },  { "recorder-cpus", "0" },
		{ "func-stack", "yes" },   { "not-function", "f g:dump" },
	};
	struct settings settings;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		APPLY(&settings, cases[i][0], cases[i][1]);
		assert_non_null(settings.privileged);
		settings_clear(&settings);
	}

	APPLY(&settings, "tracer", "function", "function", "f*:mod:m", "top", "no", "pid", "1");
	assert_null(settings.privileged);
	settings_clear(&settings);
}

TEST(a_probe_without_a_name_is_called_after_its_place)
{
	static const char *const cases[][4] = {
		{ "vfs_read+8 n=%dx", "p", "vfs_read_8", "vfs_read+8 n=%dx" },
		{ "r10 vfs_read $retval", "r10", "vfs_read__return", "vfs_read $retval" },
		{ "p:mine  read_cache", "p", "mine", "read_cache" },
		{ "read_cache", "p", "read_cache", "read_cache" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct error error = { 0 };
		struct probe probe;

		assert_int_equal(probe_parse(&probe, cases[i][0], PROBE_KERNEL, &error), 0);
		assert_string_equal(probe.kind, cases[i][1]);
		assert_string_equal(probe.name, cases[i][2]);
		assert_string_equal(probe.place, cases[i][3]);
		probe_clear(&probe);
	}
}

TEST(cpu_lists_and_masks_give_the_kernels_form)
{
	struct buffer text = { 0 };
	struct cpus listed, masked;

	assert_true(cpus_parse_list("0-2,33", &listed));
	assert_true(cpus_parse_mask("0x200000007", &masked));
	assert_memory_equal(&listed, &masked, sizeof(listed));
	assert_true(cpus_parse_mask("2,7", &masked));
	assert_memory_equal(&listed, &masked, sizeof(listed));
	assert_true(cpus_format_mask(&listed, 40, &text));
	assert_string_equal(text.data, "02,00000007");
	buffer_clear(&text);

	assert_true(cpus_parse_mask("-1", &masked));
	assert_true(cpus_format_mask(&masked, 5, &text));
	assert_string_equal(text.data, "1f");
	buffer_clear(&text);

	assert_false(cpus_parse_list("3-1", &listed));
	assert_false(cpus_parse_list("8192", &listed));
	assert_false(cpus_parse_mask("0x", &masked));
}

TEST(patterns_mean_systems_names_and_globs)
{
	static const char *const cases[][2] = {
		{ "a", "a:x a:y b:a " },
		{ "a:", "a:x a:y " },
		{ "x", "a:x b:x " },
		{ "b/x", "b:x " },
		{ "*:[ay]", "a:y b:a " },
		{ "all", "a:x a:y b:a b:x " },
		{ "c", "" },
	};
	struct strlist available = { 0 };

	strlist_add_split(&available, "a:x a:y b:a b:x", " ");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct strlist chosen = { 0 };
		struct buffer text = { 0 };

		assert_int_equal(selection_add(&available, cases[i][0], &chosen), 0);
		strlist_join(&chosen, "", " ", &text);
		assert_string_equal(buffer_text(&text), cases[i][1]);
		buffer_clear(&text);
		strlist_clear(&chosen);
	}

	strlist_clear(&available);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(filters_exclusions_and_buffers_apply_in_order),
		cmocka_unit_test(what_does_not_go_together_is_refused),
		cmocka_unit_test(a_trigger_is_one_of_four_kinds),
		cmocka_unit_test(a_malformed_trigger_is_explained),
		cmocka_unit_test(the_mode_and_the_action_follow_from_each_other),
		cmocka_unit_test(a_value_cannot_become_a_second_command_or_another_path),
		cmocka_unit_test(all_that_is_global_or_acts_on_the_kernel_is_roots),
		cmocka_unit_test(a_probe_without_a_name_is_called_after_its_place),
		cmocka_unit_test(cpu_lists_and_masks_give_the_kernels_form),
		cmocka_unit_test(patterns_mean_systems_names_and_globs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
