/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "unit.h"

#include "base/text.h"
#include "capture/coverage-log.h"
#include "format/bytes.h"
#include "format/names.h"
#include "format/page-builder.h"
#include "format/task-history.h"
#include "format/wall-clock.h"

#define PAGE 4096
#define EVENT_SIZE 20

static const struct page_layout layouts[] = { { false, 8, 16, PAGE }, { true, 4, 12, PAGE } };

static void assert_log(struct coverage_log *log, const char *expected)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	coverage_log_encode(log, &text);
	assert_string_equal(buffer_text(&text), expected);
}

static void set_scope(struct coverage_log *log, const char *text, uint64_t began, uint64_t ended)
{
	CLEANUP(coverage_clear) struct coverage now = { 0 };

	coverage_parse(&now, text);
	coverage_log_set_scope(log, &now, began, ended);
}

TEST(a_change_claims_only_what_both_scopes_have)
{
	struct coverage_log *log = coverage_log_new();

	set_scope(log, "scope 0 - 0 event a:kept\nscope 0 - 0 event a:gone\nscope 0 - 0 tasks 7\n",
		  1, 2);
	set_scope(
		log,
		"scope 0 - 0 event a:kept\nscope 0 - 0 event a:new\tx == 1\nscope 0 - 0 tasks 8\n",
		10, 20);
	assert_log(log, "scope 1 20 0 tasks 7\n"
			"scope 2 10 0 event a:gone\n"
			"scope 2 - 0 event a:kept\n"
			"scope 10 - 0 tasks 8\n"
			"scope 20 - 0 event a:new\tx == 1\n");

	coverage_log_forget_before(log, 21);
	assert_log(log, "scope 2 - 0 event a:kept\n"
			"scope 10 - 0 tasks 8\n"
			"scope 20 - 0 event a:new\tx == 1\n");
	coverage_log_free(log);
}

TEST(an_older_copy_reopens_nothing_and_damaged_lines_are_skipped)
{
	struct coverage_log *log = coverage_log_new();

	coverage_log_open_hole(log, HOLE_PAUSED, 5);
	coverage_log_open_hole(log, HOLE_PAUSED, 6);
	coverage_log_close_hole(log, HOLE_PAUSED, 9);
	coverage_log_restore(log, "hole 5 - - paused -\n"
				  "hole 30 20 0 crash 1\n"
				  "hole x 20 0 crash 1\n"
				  "scope 1 2 0 weather fine\n"
				  "hole 40 50 3 meteor 2\n"
				  "hole 60 70 3 cra");
	assert_log(log, "hole 5 9 - paused -\nhole 40 50 3 unknown 2\n");
	coverage_log_free(log);
}

static void assert_identities(struct names *names, const char *expected)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 }, all = { 0 };
	struct task_history *history;
	struct task_identity task;

	names_encode_history(names, &text);
	history = task_history_new(buffer_text(&text));
	for (size_t position = 0; task_history_next(history, &position, &task);)
		buffer_add_text(&all, text_printf("%u@%u %.*s of %u in %.*s; ", task.pid,
						  (unsigned int)task.from, task.name.length,
						  task.name.start, task.process, task.cgroup.length,
						  task.cgroup.start)
					      .text);
	task_history_free(history);
	assert_string_equal(buffer_text(&all), expected);
}

static void born(struct names *names, uint32_t pid, const char *name, uint32_t parent,
		 bool is_thread, uint64_t time)
{
	names_note(names, &(struct task_sighting){ TASK_BORN, pid, name, NULL, parent,
						   is_thread ? parent : pid, time, time });
}

static struct names *family(void)
{
	struct names *names = names_new();

	names_note(names,
		   &(struct task_sighting){ TASK_SEEN, 1, "init", "/", .sibling = 1, .time = 1 });
	born(names, 2, "init", 1, false, 10);
	names_note(names,
		   &(struct task_sighting){ TASK_MOVED, 2, .cgroup = "/a\nb", .trace_time = 20 });
	born(names, 3, "worker", 2, true, 30);
	born(names, 4, "child", 3, false, 40);
	born(names, 4, "thread", 1, true, 50);
	return names;
}

TEST(tasks_inherit_their_process_and_cgroup)
{
	struct names *names = family();

	assert_identities(names, "1@0 init of 1 in /; 2@10 init of 2 in /; 2@20 init of 2 in /a?b; "
				 "3@30 worker of 2 in /a?b; "
				 "4@40 child of 4 in /a?b; 4@50 thread of 1 in /; ");
	assert_int_equal(names_take_unplaced(names), 0);
	names_free(names);
}

TEST(a_task_that_is_born_into_a_cgroup_is_placed_from_its_birth)
{
	struct names *names = names_new();

	names_note(names, &(struct task_sighting){ TASK_BORN, 5, "unit", "", 1, 5, 10, 10 });
	assert_identities(names, "5@10 unit of 5 in ; ");
	assert_int_equal(names_take_unplaced(names), 5);
	names_note(names, &(struct task_sighting){ TASK_SEEN, 5, .cgroup = "/unit" });
	assert_identities(names, "5@10 unit of 5 in /unit; ");
	names_free(names);
}

TEST(a_scan_that_comes_after_a_rename_does_not_date_the_new_name_back)
{
	struct names *names = names_new();

	names_note(names,
		   &(struct task_sighting){ TASK_SEEN, 5, "after", .sibling = 5, .time = 1 });
	names_note(names, &(struct task_sighting){ TASK_FORMERLY, 5, .name = "before" });
	names_note(names,
		   &(struct task_sighting){ TASK_RENAMED, 5, "after", .time = 9, .trace_time = 9 });
	names_note(names, &(struct task_sighting){ TASK_FORMERLY, 5, .name = "after" });
	assert_identities(names, "5@0 before of 5 in ; 5@9 after of 5 in ; ");
	names_free(names);
}

static bool is_worker(UNUSED void *context, uint32_t pid, UNUSED uint64_t time)
{
	return pid == 3;
}

TEST(trimming_keeps_what_later_times_and_remaining_tasks_need)
{
	CLEANUP(buffer_clear) struct buffer news = { 0 };
	struct names *names = family();

	names_take_new_history(names, &news);
	buffer_clear(&news);
	names_note(names, &(struct task_sighting){ TASK_RENAMED, 3, "busy", .time = 70,
						   .trace_time = 70 });
	names_forget_before(names, 60);
	assert_identities(names, "1@0 init of 1 in /; 2@10 init of 2 in ; 2@20 init of 2 in /a?b; "
				 "3@30 worker of 2 in /a?b; 3@70 busy of 2 in /a?b; "
				 "4@50 thread of 1 in /; ");

	names_prune(names, is_worker, NULL);
	assert_identities(names, "2@10 init of 2 in ; 2@20 init of 2 in /a?b; "
				 "3@30 worker of 2 in /a?b; 3@70 busy of 2 in /a?b; ");
	names_take_new_history(names, &news);
	assert_string_equal(buffer_text(&news), "name 70 3 2 busy\n");
	names_free(names);
}

TEST(a_pid_that_is_reused_for_ever_takes_bounded_room)
{
	struct names *names = family();

	for (uint64_t time = 100; time < 400000; time++)
		born(names, 9, "short-lived", 1, false, time);
	assert_in_range(names_history_size(names), MIB, 8 * MIB);
	names_free(names);
}

/* Six events, from time 1000 on and 10 apart. */
static void fill_page(const struct page_layout *layout, uint8_t *page, uint32_t last_size)
{
	static const uint8_t data[PAGE] = { 1, 1 };
	struct trace_event event = { .timestamp = 1000, .size = EVENT_SIZE, .data = data };
	struct page_builder builder;

	page_builder_init(&builder, layout, page);
	for (int count = 0; count < 5; count++, event.timestamp += 10)
		assert_true(page_builder_add(&builder, &event));
	event.size = last_size;
	assert_true(page_builder_add(&builder, &event));
	page_builder_finish(&builder);
}

static void discard_event(const struct page_layout *layout, uint8_t *page, uint32_t number)
{
	uint8_t *record = page + layout->data_offset + (size_t)number * (4 + EVENT_SIZE);

	bytes_store(record, layout->big_endian ? 29U << 27 | 10 : 10 << 5 | 29, 4,
		    layout->big_endian);
	bytes_store(record + 4, EVENT_SIZE, 4, layout->big_endian);
}

static void add_times(const struct page_layout *layout, const uint8_t *page, struct buffer *out)
{
	struct page_cursor cursor;

	for (page_open(&cursor, layout, page); page_next_event(&cursor);)
		buffer_add_text(out, text_printf("%u ", (unsigned int)cursor.timestamp).text);
	assert_null(cursor.fault);
}

TEST(dropping_padding_keeps_times_and_the_mark_of_a_loss)
{
	for (const struct page_layout *layout = layouts; layout < layouts + 2; layout++) {
		CLEANUP(buffer_clear) struct buffer times = { 0 };
		uint8_t page[PAGE], spill[PAGE];
		struct page_cursor cursor;

		fill_page(layout, page, EVENT_SIZE);
		assert_false(page_add_loss(layout, page, 7, spill));
		discard_event(layout, page, 2);
		discard_event(layout, page, 5);
		page_drop_padding(layout, page);

		add_times(layout, page, &times);
		assert_string_equal(times.data, "1000 1010 1030 1040 ");
		page_open(&cursor, layout, page);
		assert_int_equal(cursor.lost, 7);
		/* Four events, and a time extend in place of the first padding. */
		assert_int_equal(cursor.end - cursor.position, 4 * (4 + EVENT_SIZE) + 8);
	}
}

TEST(a_full_page_is_split_to_take_the_count_of_a_loss)
{
	for (const struct page_layout *layout = layouts; layout < layouts + 2; layout++) {
		CLEANUP(buffer_clear) struct buffer times = { 0 };
		uint8_t page[PAGE], spill[PAGE];
		struct page_cursor cursor;

		fill_page(layout, page, PAGE - layout->data_offset - 5 * (4 + EVENT_SIZE) - 8);
		assert_true(page_add_loss(layout, page, 7, spill));
		add_times(layout, page, &times);
		add_times(layout, spill, &times);
		assert_string_equal(times.data, "1000 1010 1020 1030 1040 1050 ");

		assert_false(page_add_loss(layout, page, 2, spill));
		page_open(&cursor, layout, page);
		assert_int_equal(cursor.lost, 9);
	}
}

TEST(thinning_the_time_of_day_spares_every_step)
{
	CLEANUP(wall_clock_clear) struct wall_clock clock = { 0 };
	uint64_t offset = 0;

	for (uint64_t time = 1000; time <= 100000; time += 1000) {
		wall_clock_add(&clock, (struct wall_point){ time, time + offset });
		offset += 3600;
		wall_clock_add(&clock, (struct wall_point){ time, time + offset });
		wall_clock_add(&clock, (struct wall_point){ time + 500, time + 500 + offset });
		wall_clock_thin_out(&clock);
	}

	assert_in_range(clock.count, 200, 216);
	for (uint64_t step = 1; step <= 100; step++)
		assert_int_equal(wall_clock_date(&clock, step * 1000 + 1), step * 4600 + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_change_claims_only_what_both_scopes_have),
		cmocka_unit_test(an_older_copy_reopens_nothing_and_damaged_lines_are_skipped),
		cmocka_unit_test(tasks_inherit_their_process_and_cgroup),
		cmocka_unit_test(a_task_that_is_born_into_a_cgroup_is_placed_from_its_birth),
		cmocka_unit_test(a_scan_that_comes_after_a_rename_does_not_date_the_new_name_back),
		cmocka_unit_test(trimming_keeps_what_later_times_and_remaining_tasks_need),
		cmocka_unit_test(a_pid_that_is_reused_for_ever_takes_bounded_room),
		cmocka_unit_test(dropping_padding_keeps_times_and_the_mark_of_a_loss),
		cmocka_unit_test(a_full_page_is_split_to_take_the_count_of_a_loss),
		cmocka_unit_test(thinning_the_time_of_day_spares_every_step),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
