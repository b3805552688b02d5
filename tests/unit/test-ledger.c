/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/text.h"
#include "record/ledger.h"
#include "unit.h"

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
	struct ledger_facts facts = { 0 };
	struct error error;

	assert_int_equal(ledger_decode(VERSION_1_RECORD("true"), &facts, &error), 0);
	assert_string_equal(facts.model, "/a\xff%.dat");
	assert_int_equal(facts.trace_id, UINT64_MAX - 1);
	assert_int_equal(facts.min_free, MIN_FREE_DEFAULT);
	assert_int_equal(facts.owner.uid, 1001);
	assert_int_equal(facts.owner.group_count, 2);
	assert_int_equal(facts.owner.groups[1], 5);
	assert_int_equal(facts.instances[0].role, ROLE_NAMES);
	assert_int_equal(facts.undo.steps[0].kind, UNDO_PROBE);
	assert_int_equal(facts.current.sequence, 3);
	assert_int_equal(facts.symbols, SYMBOLS_USED);
	assert_true(facts.started);
	ledger_facts_clear(&facts);
}

TEST(what_is_written_is_read_back)
{
	struct ledger_facts facts = { .name = "s", .trace_id = 5 }, again = { 0 };
	struct buffer text = { 0 };
	struct error error;

	facts.model[0] = '/';
	for (size_t byte = 1; byte < 256; byte++)
		facts.model[byte] = (char)byte;

	assert_int_equal(ledger_encode(&facts, &text), 0);
	assert_int_equal(ledger_decode(text.data, &again, &error), 0);
	assert_string_equal(again.model, facts.model);
	ledger_facts_clear(&again);
	buffer_clear(&text);
}

TEST(the_last_whole_line_counts)
{
	struct ledger_facts facts = { 0 };
	struct error error;

	assert_int_equal(ledger_decode(VERSION_1_RECORD("false") VERSION_1_RECORD("true") "{\"vers",
				       &facts, &error),
			 0);
	assert_true(facts.started);
	ledger_facts_clear(&facts);
}

TEST(a_name_that_could_leave_tracefs_is_refused)
{
	struct ledger_facts facts = { .name = "../x", .model = "/a", .trace_id = 5 }, again = { 0 };
	struct buffer text = { 0 };
	struct error error;

	ledger_encode(&facts, &text);
	assert_int_equal(ledger_decode(text.data, &again, &error), -1);
	assert_contains(error.message, "damaged");
	ledger_facts_clear(&again);
	buffer_clear(&text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_version_1_record_is_read),
		cmocka_unit_test(what_is_written_is_read_back),
		cmocka_unit_test(the_last_whole_line_counts),
		cmocka_unit_test(a_name_that_could_leave_tracefs_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
