/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "unit.h"
#include "base/io.h"
#include "base/text.h"
#include "state/resume-dir.h"

#define STREAMS 2
#define SECOND_DUMP "dump-00000000000000000002"

static char directory[64];
static int dir_fd;

static int set_up(UNUSED void **state)
{
	text_format(directory, sizeof(directory), "/tmp/flyrec-carryover-XXXXXX");
	dir_fd = mkdtemp(directory) ? open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	return dir_fd < 0 ? -1 : 0;
}

static int tear_down(UNUSED void **state)
{
	CLEANUP(strlist_clear) struct strlist files = { 0 };

	io_list_directory(dir_fd, ".", &files);
	for (size_t i = 0; i < files.count; i++)
		unlinkat(dir_fd, files.items[i], 0);
	close(dir_fd);
	return rmdir(directory);
}

/* Replaces the first @part of the file. */
static void edit(const char *name, const char *part, const char *replacement)
{
	CLEANUP(buffer_clear) struct buffer old = { 0 };
	CLEANUP(buffer_clear) struct buffer new = { 0 };
	const char *text, *found;

	assert_int_equal(io_read_file(dir_fd, name, &old, MIB), 0);
	text = buffer_text(&old);
	found = strstr(text, part);
	if (!found) {
		fail_msg("%s is not in %s", part, text);
		return;
	}

	buffer_add(&new, text, (size_t)(found - text));
	buffer_add_text(&new, replacement);
	buffer_add_text(&new, found + strlen(part));
	assert_int_equal(io_replace_file(dir_fd, name, &new, 0600, false), 0);
}

/* These spoil any file. */
static const char *const damage[][2] = {
	{ "\"version\":1", "\"version\":2" },
	{ "\"version\"", "\"other\"" },
	{ "\"version\":1}", "" },
	{ "true", "1" },
};

static void store_plan(void)
{
	CLEANUP(session_spec_clear) struct session_spec spec = { .unattended = true, .has_hook = true, .client_pid = 77 };

	strlist_add(&spec.options, "filter");
	strlist_add(&spec.options, "comm == \"a\\b\"");
	strlist_add(&spec.configured, "event");
	strlist_add(&spec.configured, "sched");
	assert_int_equal(resume_dir_store_spec(dir_fd, &spec), 0);
}

static bool plan_loads(void)
{
	CLEANUP(session_spec_clear) struct session_spec spec = { 0 };

	return resume_dir_load_spec(dir_fd, &spec);
}

static struct ring_position rings[] = { { 1, 2, 3, 4, 5, 6 }, { 7, 8, 9, 10, 11, UINT64_MAX } };

static const struct resume_state sample = {
	.phase = PHASE_PAUSED,
	.handed_over = true,
	.fingerprint = UINT64_MAX - 1,
	.ends_at = 12,
	.file_began = 13,
	.pinned = true,
	.trigger = { { "marker:late", 77 }, 14, 15 },
	.markers = { { { UINT64_MAX - 2, 16 } }, 1 },
	.status = { .warning_count = 1,
		    .warnings = { "a warning" },
		    .started_at = 17,
		    .files = 18,
		    .saved = { .bytes = 19, .events = 20, .lost = 21 },
		    .gap = { 22, 23, true, "the disk was full" } },
	.rings = rings,
	.ring_count = ARRAY_SIZE(rings),
};

static void store_state(const struct resume_state *stored)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	assert_int_equal(resume_dir_store_state(dir_fd, stored, &text), 0);
}

static bool state_loads(void)
{
	CLEANUP(resume_state_clear) struct resume_state stored = { 0 };

	return resume_dir_load_state(dir_fd, &stored);
}

static void store_dump(uint64_t number)
{
	struct snapshot_extent extents[STREAMS] = { { 0 }, { number, number + 5, 3, true } };
	const struct kept_dump dump = { { "marker:late", 77 }, true, extents };

	assert_int_equal(resume_dir_store_dump(dir_fd, number, &dump, STREAMS), 0);
}

/* Returns the number of the first dump after @number, or 0. */
static uint64_t next_dump(uint64_t number)
{
	struct snapshot_extent extents[STREAMS] = { 0 };
	struct kept_dump dump = { .extents = extents };

	if (!resume_dir_load_next_dump(dir_fd, &number, &dump, STREAMS))
		return 0;

	assert_string_equal(dump.trigger.text, "marker:late");
	assert_true(dump.exact);
	assert_int_equal(extents[0].first, 0);
	assert_int_equal(extents[1].first, number);
	assert_int_equal(extents[1].last, number + 5);
	assert_int_equal(extents[1].lost, 3);
	assert_true(extents[1].wrapped);
	return number;
}

TEST(a_spec_comes_back)
{
	CLEANUP(session_spec_clear) struct session_spec spec = { 0 };

	assert_false(plan_loads());
	store_plan();
	assert_true(resume_dir_load_spec(dir_fd, &spec));
	assert_int_equal(spec.options.count, 2);
	assert_string_equal(spec.options.items[1], "comm == \"a\\b\"");
	assert_int_equal(spec.configured.count, 2);
	assert_string_equal(spec.configured.items[1], "sched");
	assert_true(spec.unattended && spec.has_hook);
	assert_false(spec.has_client || spec.after_fault);
	assert_int_equal(spec.client_pid, 77);
}

TEST(a_resume_state_comes_back)
{
	CLEANUP(resume_state_clear) struct resume_state loaded = { 0 };
	struct resume_state stored = sample;

	assert_false(state_loads());
	strlist_add(&stored.former_events, "sched:sched_switch");
	store_state(&stored);
	strlist_clear(&stored.former_events);

	assert_true(resume_dir_load_state(dir_fd, &loaded));
	assert_int_equal(loaded.phase, PHASE_PAUSED);
	assert_true(loaded.handed_over && loaded.pinned);
	assert_false(loaded.gap_is_told);
	assert_int_not_equal(loaded.written_ms, 0);
	assert_int_equal(loaded.fingerprint, sample.fingerprint);
	assert_int_equal(loaded.ends_at, sample.ends_at);
	assert_int_equal(loaded.file_began, sample.file_began);
	assert_memory_equal(&loaded.trigger, &sample.trigger, sizeof(sample.trigger));
	assert_memory_equal(&loaded.markers, &sample.markers, sizeof(sample.markers));
	assert_memory_equal(&loaded.status, &sample.status, sizeof(sample.status));
	assert_int_equal(loaded.former_events.count, 1);
	assert_string_equal(loaded.former_events.items[0], "sched:sched_switch");
	assert_int_equal(loaded.ring_count, ARRAY_SIZE(rings));
	assert_memory_equal(loaded.rings, rings, sizeof(rings));
}

TEST(watched_processes_come_back)
{
	CLEANUP(resume_state_clear) struct resume_state loaded = { 0 };
	struct process server = { "server", 42, 43, EXIT_STATUS_UNKNOWN, false };
	struct resume_state stored = sample;

	stored.processes = (struct processes){ &server, 1 };
	store_state(&stored);
	assert_true(resume_dir_load_state(dir_fd, &loaded));
	assert_int_equal(loaded.processes.count, 1);
	assert_memory_equal(loaded.processes.all, &server, offsetof(struct process, gone));
}

TEST(an_unchanged_state_is_written_again_if_it_is_gone)
{
	CLEANUP(buffer_clear) struct buffer stored = { 0 };

	assert_int_equal(resume_dir_store_state(dir_fd, &sample, &stored), 0);
	assert_int_equal(unlinkat(dir_fd, "bookmark", 0), 0);
	assert_int_equal(resume_dir_store_state(dir_fd, &sample, &stored), 0);
	assert_true(state_loads());
}

TEST(dumps_come_back_in_order)
{
	store_plan();
	store_dump(10);
	store_dump(2);
	store_dump(9);
	assert_int_equal(next_dump(0), 2);
	assert_int_equal(next_dump(2), 9);
	assert_int_equal(next_dump(9), 10);
	assert_int_equal(next_dump(10), 0);
	resume_dir_forget_dump(dir_fd, 2);
	assert_int_equal(next_dump(0), 9);
}

TEST(damaged_and_later_files_are_not_loaded)
{
	store_dump(3);
	for (size_t i = 0; i < ARRAY_SIZE(damage); i++) {
		store_plan();
		store_state(&sample);
		store_dump(2);
		edit("plan", damage[i][0], damage[i][1]);
		edit("bookmark", damage[i][0], damage[i][1]);
		edit(SECOND_DUMP, damage[i][0], damage[i][1]);
		assert_false(plan_loads());
		assert_false(state_loads());
		assert_int_equal(next_dump(0), 3);
	}
}

TEST(a_key_without_a_value_spoils_a_plan)
{
	store_plan();
	edit("plan", "\"filter\",", "");
	assert_false(plan_loads());
	store_plan();
	edit("plan", "\"event\",", "");
	assert_false(plan_loads());
}

TEST(nothing_is_kept_without_a_directory)
{
	struct session_spec spec = { 0 };

	assert_int_equal(resume_dir_store_spec(-1, &spec), -1);
	assert_false(resume_dir_load_spec(-1, &spec));
}

#define IN_A_DIRECTORY(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_A_DIRECTORY(a_spec_comes_back),
		IN_A_DIRECTORY(a_resume_state_comes_back),
		IN_A_DIRECTORY(watched_processes_come_back),
		IN_A_DIRECTORY(an_unchanged_state_is_written_again_if_it_is_gone),
		IN_A_DIRECTORY(dumps_come_back_in_order),
		IN_A_DIRECTORY(damaged_and_later_files_are_not_loaded),
		IN_A_DIRECTORY(a_key_without_a_value_spoils_a_plan),
		IN_A_DIRECTORY(nothing_is_kept_without_a_directory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
