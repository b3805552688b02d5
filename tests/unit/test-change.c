/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "unit.h"
#include "base/text.h"
#include "options/change.h"
#include "options/options.h"

#define OPTIONS(...) ((const char *[]){ __VA_ARGS__, NULL })
#define NO_OPTIONS ((const char *[]){ NULL })

/* What the last set() or check() went from and to, and why it was refused. */
static struct strlist before, after;
static struct settings running, wanted;
static struct error refusal;

static void add_all(struct strlist *options, const char **words)
{
	for (; *words; words += 2)
		assert_int_equal(options_add(options, words[0], words[1], IGNORE_ERROR), 0);
}

static void apply(struct settings *settings, const struct strlist *options)
{
	struct error error = { 0 };

	settings_clear(settings);
	settings_init(settings);
	if (options_apply(settings, options, &error) < 0)
		fail_msg("%s", error.message);
}

static void start(const char **options)
{
	strlist_clear(&before);
	strlist_clear(&after);
	refusal = (struct error){ 0 };
	add_all(&before, options);
	apply(&running, &before);
}

static int check_after(void)
{
	apply(&wanted, &after);
	return change_check(&before, &running, &after, &wanted, &refusal);
}

static int check(const char **from, const char **to)
{
	start(from);
	add_all(&after, to);
	return check_after();
}

static int set(const char **options, const char **words)
{
	CLEANUP(strlist_clear) struct strlist change = { 0 };

	start(options);
	add_all(&change, words);
	return change_merge(&before, &running, &change, &after, &refusal) < 0 ? -1 : check_after();
}

/* Changes the result of the last set(). */
static int set_again(const char **words)
{
	CLEANUP(strlist_clear) struct strlist kept = after;
	const char *options[64] = { 0 };

	after = (struct strlist){ 0 };
	for (size_t i = 0; i < MIN(kept.count, ARRAY_SIZE(options) - 2); i++)
		options[i] = kept.items[i];
	return set(options, words);
}

/* Such as "a[filter] -b ", where b is excluded. */
static const char *events_of(size_t buffer)
{
	static char text[256];

	text[0] = '\0';
	for (size_t i = 0; i < wanted.buffers[buffer].selection_count; i++) {
		const struct selection *one = &wanted.buffers[buffer].selections[i];

		text_format(text + strlen(text), sizeof(text) - strlen(text), "%s%s%s ",
			    one->excluded ? "-" : "", one->pattern,
			    one->filter ? text_printf("[%s]", one->filter).text : "");
	}
	return text;
}

static void assert_only_pid(size_t buffer, const char *pid)
{
	assert_int_equal(wanted.buffers[buffer].pids.count, 1);
	assert_string_equal(wanted.buffers[buffer].pids.items[0], pid);
}

static void assert_refused(int result, const char *cause)
{
	assert_int_equal(result, -1);
	assert_true(refusal.usage);
	assert_contains(refusal.message, cause);
}

TEST(default_events_are_kept)
{
	assert_int_equal(set(NO_OPTIONS, OPTIONS("event", "a")), 0);
	assert_string_equal(events_of(0), "sched:* irq:* a ");
	assert_int_equal(set_again(OPTIONS("event", "b")), 0);
	assert_string_equal(events_of(0), "sched:* irq:* a b ");
	assert_int_equal(set(NO_OPTIONS, OPTIONS("keep-files", "3")), 0);
	assert_string_equal(events_of(0), "");
	assert_int_equal(set(OPTIONS("tracer", "function"), OPTIONS("event", "a")), 0);
	assert_string_equal(events_of(0), "a ");
}

TEST(an_exclusion_ends_with_its_command)
{
	assert_int_equal(set(NO_OPTIONS, OPTIONS("exclude", "yes", "event", "a")), 0);
	assert_string_equal(events_of(0), "sched:* irq:* -a ");
	assert_int_equal(set_again(OPTIONS("event", "b")), 0);
	assert_string_equal(events_of(0), "sched:* irq:* -a b ");
}

TEST(a_filter_is_for_the_new_event_only)
{
	assert_int_equal(set(OPTIONS("event", "a", "filter", "x", "event", "b"),
			     OPTIONS("event", "c", "filter", "y")),
			 0);
	assert_string_equal(events_of(0), "a[x] b c[y] ");
	assert_int_equal(set(NO_OPTIONS, OPTIONS("event", "c", "filter", "y")), 0);
	assert_string_equal(events_of(0), "sched:* irq:* c[y] ");
}

TEST(pids_are_replaced)
{
	assert_int_equal(set(OPTIONS("pid", "1", "pid", "2"), OPTIONS("pid", "3")), 0);
	assert_only_pid(0, "3");
	assert_int_equal(set_again(OPTIONS("event", "a")), 0);
	assert_only_pid(0, "3");
	assert_int_equal(set_again(OPTIONS("pid", CHANGE_TO_NONE)), 0);
	assert_int_equal(wanted.buffers[0].pids.count, 0);
}

TEST(triggers_are_replaced)
{
	assert_int_equal(set(OPTIONS("trigger", "marker:a", "trigger", "marker:b"),
			     OPTIONS("trigger", "marker:c")),
			 0);
	assert_int_equal(wanted.trigger_count, 1);
	assert_string_equal(options_last(&after, "trigger"), "marker:c");
	assert_int_equal(set_again(OPTIONS("trigger", CHANGE_TO_NONE)), 0);
	assert_int_equal(wanted.trigger_count, 0);
}

TEST(other_buffers_are_untouched)
{
	assert_int_equal(
		set(OPTIONS("event", "a", "pid", "1", "buffer", "more", "event", "b", "pid", "2",
			    "keep-files", "5"),
		    OPTIONS("exclude", "yes", "event", "c", "pid", "3", "keep-files", "7")),
		0);
	assert_string_equal(events_of(0), "a -c ");
	assert_string_equal(events_of(1), "b ");
	assert_only_pid(0, "3");
	assert_only_pid(1, "2");
	assert_int_equal(wanted.keep_files, 7);
}

TEST(the_mode_does_not_follow_the_triggers)
{
	assert_int_equal(set(NO_OPTIONS, OPTIONS("trigger", "marker:a")), 0);
	assert_int_equal(wanted.mode, MODE_STREAM);
	assert_int_equal(set(OPTIONS("trigger", "marker:a"), OPTIONS("trigger", CHANGE_TO_NONE)),
			 0);
	assert_int_equal(wanted.mode, MODE_FLIGHT);
}

TEST(a_bad_change_is_refused)
{
	assert_refused(set(NO_OPTIONS, NO_OPTIONS), "give the options");
	assert_refused(set(NO_OPTIONS, OPTIONS("clock", "mono")), "clock: cannot be changed");
	assert_refused(set(NO_OPTIONS, OPTIONS("nonsense", "1")), "nonsense: cannot be changed");
	assert_refused(set(OPTIONS("event", "a"), OPTIONS("filter", "x")), "must follow the event");
	assert_refused(set(OPTIONS("trigger", "marker:a", "trigger-action", "stop"),
			   OPTIONS("trigger-action", "start")),
		       "needs a new session");
}

TEST(some_sessions_cannot_be_changed)
{
	const char **change = OPTIONS("event", "b");

	assert_refused(set(OPTIONS("top", "yes"), change), "cannot be changed");
	assert_refused(set(OPTIONS("adopt", "theirs"), change), "cannot be changed");
	assert_refused(set(OPTIONS("tracer", "function_graph"), change), "cannot be changed");
	assert_refused(set(OPTIONS("event", "a", "event-trigger", "stacktrace"), change),
		       "cannot be changed");
}

TEST(only_changeable_options_may_differ)
{
	const char **from = OPTIONS("event", "a", "clock", "mono");

	assert_int_equal(check(from, OPTIONS("clock", "mono", "event", "b", "pid", "1")), 0);
	assert_refused(check(from, OPTIONS("event", "a", "clock", "boot")), "needs a new session");
	assert_refused(check(from, OPTIONS("event", "a")), "needs a new session");
	assert_refused(check(NO_OPTIONS, from), "needs a new session");
	assert_refused(check(NO_OPTIONS, OPTIONS("trigger", "marker:a")), "needs a new session");
}

static void a_detached_history_has_bounded_files(UNUSED void **state)
{
	start(OPTIONS("history", "1min"));
	settings_detach(&running);
	assert_int_equal(running.keep_size, 2 * GIB);

	start(OPTIONS("history", "1min", "keep-files", "3"));
	settings_detach(&running);
	assert_int_equal(running.keep_size, 0);

	start(OPTIONS("history", "1min", "output", "/x.dat"));
	settings_detach(&running);
	assert_int_equal(running.keep_size, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(default_events_are_kept),
		cmocka_unit_test(an_exclusion_ends_with_its_command),
		cmocka_unit_test(a_filter_is_for_the_new_event_only),
		cmocka_unit_test(pids_are_replaced),
		cmocka_unit_test(triggers_are_replaced),
		cmocka_unit_test(other_buffers_are_untouched),
		cmocka_unit_test(the_mode_does_not_follow_the_triggers),
		cmocka_unit_test(a_detached_history_has_bounded_files),
		cmocka_unit_test(a_bad_change_is_refused),
		cmocka_unit_test(some_sessions_cannot_be_changed),
		cmocka_unit_test(only_changeable_options_may_differ),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
