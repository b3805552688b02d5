/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdlib.h>

#include "../support/sample-stream.h"
#include "unit.h"
#include "base/text.h"
#include "state/session-file.h"
#include "state/wanted-file.h"

/* As version 1 stores it. Every later version must go on reading this. */
#define VERSION_1_RECORD(started)                                                                     \
	"{\"version\":1,\"name\":\"s\",\"boot_id\":\"b\",\"trace_id\":-2,\"model\":\"/a%ff%25.dat\"," \
	"\"uid\":1001,\"gid\":1002,\"groups\":[900,5],\"max_size\":4096,\"min_free\":-1,"             \
	"\"current\":{\"path\":\"/a-3.dat\",\"sequence\":3},\"other\":null,\"hooked\":true,"          \
	"\"model_is_free\":false,\"model_in_series\":false,\"date\":false,\"time_offset\":0,"         \
	"\"flight\":false,\"symbols\":\"used\","                                                      \
	"\"tgids\":false,\"latency\":false,\"instances\":[{\"name\":\"flyrec-s\","                    \
	"\"id\":7,\"role\":\"names\",\"borrowed\":false}],\"undo\":[{\"kind\":\"probe\","             \
	"\"file\":\"kprobe_events\",\"text\":\"-:g/p\"}],\"started\":" started "}\n"

TEST(a_version_1_record_is_read)
{
	struct session_record record = { 0 };
	struct error error;

	assert_int_equal(session_record_decode(VERSION_1_RECORD("true"), &record, &error), 0);
	assert_string_equal(record.base_path, "/a\xff%.dat");
	assert_int_equal(record.trace_id, UINT64_MAX - 1);
	assert_int_equal(record.min_free, MIN_FREE_DEFAULT);
	assert_int_equal(record.owner.uid, 1001);
	assert_int_equal(record.owner.group_count, 2);
	assert_int_equal(record.owner.groups[1], 5);
	assert_int_equal(record.holdings.instances[0].role, ROLE_NAMES);
	assert_int_equal(record.holdings.undo.steps[0].kind, UNDO_PROBE);
	assert_int_equal(record.current.sequence, 3);
	assert_int_equal(record.symbols, SYMBOLS_USED);
	assert_true(record.started);
	session_record_clear(&record);
}

TEST(what_is_written_is_read_back)
{
	struct session_record record = { .name = "s", .trace_id = 5 }, again = { 0 };
	struct buffer text = { 0 };
	struct error error;

	record.base_path[0] = '/';
	for (size_t byte = 1; byte < 256; byte++)
		record.base_path[byte] = (char)byte;

	assert_int_equal(session_record_encode(&record, &text), 0);
	assert_int_equal(session_record_decode(text.data, &again, &error), 0);
	assert_string_equal(again.base_path, record.base_path);
	session_record_clear(&again);
	buffer_clear(&text);
}

TEST(the_last_whole_line_counts)
{
	struct session_record record = { 0 };
	struct error error;

	assert_int_equal(session_record_decode(VERSION_1_RECORD("false")
						       VERSION_1_RECORD("true") "{\"vers",
					       &record, &error),
			 0);
	assert_true(record.started);
	session_record_clear(&record);
}

TEST(a_name_that_could_leave_tracefs_is_refused)
{
	struct session_record record = { .name = "../x", .base_path = "/a", .trace_id = 5 },
			      again = { 0 };
	struct buffer text = { 0 };
	struct error error;

	session_record_encode(&record, &text);
	assert_int_equal(session_record_decode(text.data, &again, &error), -1);
	assert_contains(error.message, "damaged");
	session_record_clear(&again);
	buffer_clear(&text);
}

static int load_wanted(const struct buffer *text, struct wanted_record *record, struct error *error)
{
	char directory[] = "/tmp/flyrec-wanted-XXXXXX";
	int result;

	assert_non_null(mkdtemp(directory));
	assert_int_equal(wanted_file_store(directory, "s", text, error), 0);
	result = wanted_file_load(directory, "s", record, error);
	sample_remove_directory(directory);
	return result;
}

#define VERSION_1_WANTED(uid)                                                                      \
	"{\"version\":1,\"boot_id\":\"b\",\"gap\":null,\"paused\":true,\"earlier\":{\"fired\":4}," \
	"\"processes\":[\"7:99\"],\"start\":{\"uid\":" uid ",\"gid\":2,\"groups\":[3],"            \
	"\"options\":[\"pid\",\"7\"],\"output\":\"/a%25\"}}"

TEST(a_version_1_wanted_file_is_read_and_written_back)
{
	CLEANUP(buffer_clear) struct buffer text = { 0 };

	buffer_add_text(&text, VERSION_1_WANTED("1"));
	for (int round = 0; round < 2; round++) {
		CLEANUP(wanted_record_clear) struct wanted_record record = { 0 };

		assert_int_equal(load_wanted(&text, &record, IGNORE_ERROR), 0);
		assert_true(record.persist && record.paused && !record.options_are_whole);
		assert_string_equal(record.gap.cause, "the machine went down without warning");
		assert_int_equal(record.earlier.triggers_fired, 4);
		assert_int_equal(record.processes.count, 0);
		assert_int_equal(record.owner.groups[0], 3);
		assert_string_equal(record.options.items[1], "7");
		assert_string_equal(record.output, "/a%");

		buffer_clear(&text);
		wanted_record_encode(&record, &text);
	}
}

TEST(a_wanted_file_without_an_owner_is_refused)
{
	static const char *const files[] = { VERSION_1_WANTED("null"), VERSION_1_WANTED("-1"),
					     VERSION_1_WANTED("4294967296") };
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		CLEANUP(wanted_record_clear) struct wanted_record record = { 0 };
		CLEANUP(buffer_clear) struct buffer text = { 0 };

		buffer_add_text(&text, files[i]);
		assert_int_equal(load_wanted(&text, &record, &error), -1);
		assert_contains(error.message, "it is damaged: \"uid\"");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_version_1_record_is_read),
		cmocka_unit_test(what_is_written_is_read_back),
		cmocka_unit_test(the_last_whole_line_counts),
		cmocka_unit_test(a_version_1_wanted_file_is_read_and_written_back),
		cmocka_unit_test(a_wanted_file_without_an_owner_is_refused),
		cmocka_unit_test(a_name_that_could_leave_tracefs_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
