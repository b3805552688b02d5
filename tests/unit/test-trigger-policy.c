/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "unit.h"
#include "trigger/policy.h"

static struct settings settings;
static struct trigger_timing timing;
static struct file_order order;

static void begin(enum trigger_action action, uint64_t delay, uint64_t interval)
{
	settings = (struct settings){ .action = action,
				      .trigger_delay_ms = delay,
				      .trigger_interval_ms = interval };
	timing = (struct trigger_timing){ .due = TRIGGER_NEVER };
}

static enum trigger_action action_at(uint64_t now)
{
	return trigger_timing_take_action(&timing, &settings, now, &order);
}

TEST(an_action_comes_once_and_exactly_after_its_delay)
{
	begin(ACTION_DUMP, 500, 0);
	assert_int_equal(timing.due, TRIGGER_NEVER);
	assert_int_equal(action_at(1000), ACTION_UNCHOSEN);

	assert_true(trigger_timing_fire(&timing, &settings, TRIGGER_EVENT,
					&(struct firing){ "stall\033", 77 }, 1000));
	assert_int_equal(timing.due, 1500);
	assert_false(trigger_timing_accepts(&timing, 1499));
	assert_int_equal(action_at(1499), ACTION_UNCHOSEN);
	assert_string_equal(timing.fired.text, "stall?");

	assert_int_equal(action_at(1500), ACTION_DUMP);
	assert_int_equal(order.reason, END_TRIGGER);
	assert_string_equal(order.trigger.text, "stall?");
	assert_int_equal(order.trigger.time, 77);
	assert_string_equal(timing.fired.text, "");
	assert_int_equal(action_at(1501), ACTION_UNCHOSEN);
	assert_true(trigger_timing_accepts(&timing, 1501));
}

TEST(the_interval_counts_from_the_firing_and_not_from_its_action)
{
	begin(ACTION_ROTATE, 300, 10000);
	trigger_timing_fire(&timing, &settings, TRIGGER_MARKER, &(struct firing){ "marker:a", 77 },
			    1000);
	assert_int_equal(action_at(4000), ACTION_ROTATE);
	assert_false(trigger_timing_accepts(&timing, 10999));
	assert_true(trigger_timing_accepts(&timing, 11000));
}

TEST(traceoff_has_no_delay)
{
	begin(ACTION_DUMP, 500, 0);
	assert_false(trigger_timing_fire(&timing, &settings, TRIGGER_TRACEOFF,
					 &(struct firing){ "traceoff", 77 }, 1000));
	assert_int_equal(action_at(1000), ACTION_DUMP);
}

TEST(a_start_or_a_stop_happens_once_and_names_the_last_file)
{
	for (enum trigger_action action = ACTION_START; action <= ACTION_STOP; action++) {
		begin(action, 0, 0);
		trigger_timing_fire(&timing, &settings, TRIGGER_PRESSURE,
				    &(struct firing){ "pressure", 77 }, 1000);
		assert_int_equal(action_at(1000), action);
		assert_false(trigger_timing_accepts(&timing, 1000000));
		assert_int_equal(action_at(1000000), ACTION_UNCHOSEN);
		assert_string_equal(timing.fired.text, "pressure");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_action_comes_once_and_exactly_after_its_delay),
		cmocka_unit_test(the_interval_counts_from_the_firing_and_not_from_its_action),
		cmocka_unit_test(traceoff_has_no_delay),
		cmocka_unit_test(a_start_or_a_stop_happens_once_and_names_the_last_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
