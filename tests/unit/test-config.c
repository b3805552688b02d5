/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "unit.h"
#include "config/config.h"
#include "options/options.h"

static int parse_bytes(struct config *config, const char *bytes, size_t size, struct error *error)
{
	struct buffer text = { 0 };
	int result;

	*error = (struct error){ 0 };
	config_init(config);
	buffer_add(&text, bytes, size);
	result = config_parse(config, "f", &text, error);
	buffer_clear(&text);
	return result;
}

static void assert_gives_the_clean_result(const char *text)
{
	static const char *const options[] = { "event", "sched irq", "buffer-size", "16M" };
	struct config config;
	struct error error;

	parse_bytes(&config, text, strlen(text), &error);
	assert_string_equal(error.message, "");
	assert_int_equal(config.session_count, 1);
	assert_string_equal(config.sessions[0].name, "Stalls");
	assert_true(config.sessions[0].autostart);
	assert_int_equal(config.sessions[0].options.count, ARRAY_SIZE(options));
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		assert_string_equal(config.sessions[0].options.items[i], options[i]);
	config_clear(&config);
}

static void assert_refused(const char *text, const char *message)
{
	struct config config;
	struct error error;

	assert_int_equal(parse_bytes(&config, text, strlen(text), &error), -1);
	assert_contains(error.message, message);
	config_clear(&config);
}

TEST(every_way_of_saving_gives_the_same_result)
{
	static const char *const texts[] = {
		"[session Stalls]\nautostart = yes\nevent = sched irq\nbuffer-size = 16M\n",
		"[session Stalls]\r\nautostart = yes\r\nevent = sched irq\r\nbuffer-size = 16M\r\n",
		"[session Stalls]\rautostart = yes\revent = sched irq\rbuffer-size = 16M",
		"\xef\xbb\xbf[session Stalls]\nautostart=yes\nevent=sched irq\nbuffer-size=16M",
		"[session\u00a0Stalls]\nautostart\u00a0=\u00a0yes\nevent = sched\u00a0irq\nbuffer-size=16M",
		"[SESSION Stalls]\nAutoStart = YES\nEVENT = sched irq\nBuffer-Size = 16M\n",
		" [ session \t Stalls ] \n\tautostart\t=\tyes \n  event =  sched irq\n  buffer-size= 16M ",
		"# a\n[session Stalls] ; b\nautostart = yes # c\nevent = \"sched irq\"\n;\nbuffer-size=16M",
		("[session Stalls]\nautostart = no\nevent = sched irq\n[daemon]\n"
		 "[session Stalls]\nbuffer-size = 16M\nautostart = yes\n"),
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_gives_the_clean_result(texts[i]);
}

TEST(lists_grow_and_for_other_keys_the_last_wins)
{
	static const char text[] = "[session s]\nevent = a b\nclock = x\nevent = c:d\nclock = y\n"
				   "output = \"/a #1 ;2\"\n";
	struct settings settings;
	struct config config;
	struct error error;

	assert_int_equal(parse_bytes(&config, text, strlen(text), &error), 0);
	settings_init(&settings);
	assert_int_equal(options_apply(&settings, &config.sessions[0].options, &error), 0);
	assert_int_equal(settings.buffers[0].selection_count, 3);
	assert_string_equal(settings.buffers[0].selections[2].pattern, "c:d");
	assert_string_equal(settings.clock, "y");
	assert_string_equal(settings.output, "/a #1 ;2");
	settings_clear(&settings);
	config_clear(&config);
}

TEST(a_long_line_is_whole_or_an_error)
{
	struct buffer text = { 0 };
	struct config config;
	struct error error;

	buffer_add_text(&text, "#");
	buffer_fill(&text, 'c', 100000);
	buffer_add_text(&text, "\n[session s]\nevent = ");
	buffer_fill(&text, 'e', 5000);
	if (parse_bytes(&config, text.data, text.size, &error) == 0)
		assert_int_equal(strlen(config.sessions[0].options.items[1]), 5000);
	else
		assert_contains(error.message, "f:3: the line is longer than");
	config_clear(&config);

	buffer_fill(&text, 'e', 50000);
	assert_refused(text.data, "f:3: the line is longer than");
	buffer_clear(&text);
}

TEST(each_mistake_has_its_file_line_and_cause)
{
	assert_refused("event = sched\n", "f:1: 'event' comes before any");
	assert_refused("\n\n[sesion s]\n", "f:3: a section is [daemon] or [session NAME]");
	assert_refused("[session s\n", "f:1: a section is");
	assert_refused("[session ../s]\n", "f:1: '../s' cannot name a session");
	assert_refused("[session s]\r\nsched:sched_switch\r\n", "f:2: expected KEY = VALUE");
	assert_refused("[session s]\n= 1\n", "f:2: expected KEY = VALUE");
	assert_refused("[session s]\nevent =\n", "f:2: event: needs a value");
	assert_refused("[session s]\nautostrat = yes\n", "(did you mean autostart?)");
	assert_refused("[session s]\nautostart = perhaps\n",
		       "f:2: 'perhaps' is neither yes nor no");
	assert_refused("[session s]\noutput = trace.dat\n",
		       "f:2: output: the path must be absolute");
	assert_refused("[daemon]\nevent = sched\n", "f:2: unknown key 'event'");
	assert_refused("\xff\xfe[", "f:1: the file is UTF-16");
	assert_refused("[session s]\nduration = x\nmax-size = y\n", "1h\nf:3: max-size: 'y'");
}

TEST(a_nul_byte_does_not_hide_the_rest_of_its_line)
{
	static const char text[] = "[session s]\nevent = a\0b\n";
	struct config config;
	struct error error;

	assert_int_equal(parse_bytes(&config, text, sizeof(text) - 1, &error), -1);
	assert_string_equal(error.message, "f:2: the line holds a NUL byte");
	config_clear(&config);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_way_of_saving_gives_the_same_result),
		cmocka_unit_test(lists_grow_and_for_other_keys_the_last_wins),
		cmocka_unit_test(a_long_line_is_whole_or_an_error),
		cmocka_unit_test(each_mistake_has_its_file_line_and_cause),
		cmocka_unit_test(a_nul_byte_does_not_hide_the_rest_of_its_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
