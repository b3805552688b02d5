/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "unit.h"
#include "base/text.h"
#include "format/header.h"
#include "format/process-maps.h"

TEST(only_named_mappings_are_kept)
{
	CLEANUP(buffer_clear) struct buffer map = { 0 };

	process_map_from_proc(255, "/bin/two\nlines",
			      "00400000-00452000 r-xp 00000000 08:02 173521     /opt/my program\n"
			      "00652000-00655000 rw-p 00000000 00:00 0 \n"
			      "7ffd1000-7ffd3000 rw-p 00000000 00:00 0          [stack]\n",
			      &map);
	assert_string_equal(map.data, "ff 2 /bin/two?lines\n"
				      "400000 452000 /opt/my program\n"
				      "7ffd1000 7ffd3000 [stack]\n");
}

TEST(a_later_map_replaces_that_of_its_process)
{
	CLEANUP(buffer_clear) struct buffer options = { 0 };
	struct process_maps *maps = process_maps_new();
	static const char other[] = "1f 0 /other\n", later[] = "1 1 /new\n1 2 /new\n";

	assert_int_equal(process_maps_put(maps, "1 0 /old\n", IGNORE_ERROR), 0);
	assert_int_equal(process_maps_put(maps, other, IGNORE_ERROR), 0);
	assert_int_equal(process_maps_put(maps, later, IGNORE_ERROR), 0);
	process_maps_encode(maps, &options);

	assert_int_equal(options.size,
			 sizeof(other) + sizeof(later) + 2 * (size_t)HEADER_OPTION_HEAD_SIZE);
	assert_string_equal(options.data + HEADER_OPTION_HEAD_SIZE, other);
	assert_string_equal(options.data + options.size - sizeof(later), later);
	process_maps_free(maps);
}

TEST(malformed_maps_and_too_many_are_refused)
{
	static const char *const malformed[] = { "",	     "\n",	   "1 0 /a",
						 "1 0 \n",   "1 1 /a\n",   "1 0 /a\n1 2 /b\n",
						 "x 0 /a\n", "1 1 /a\n1\n" };
	struct process_maps *maps = process_maps_new();
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++)
		assert_int_equal(process_maps_put(maps, malformed[i], &error), -1);

	for (unsigned int pid = 1; pid <= 4096; pid++)
		assert_int_equal(process_maps_put(maps, text_printf("%x 0 /a\n", pid).text, &error),
				 0);
	assert_int_equal(process_maps_put(maps, "1001 0 /a\n", &error), -1);
	assert_contains(error.message, "4096 processes");
	assert_int_equal(process_maps_put(maps, "1 0 /b\n", &error), 0);
	process_maps_free(maps);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_named_mappings_are_kept),
		cmocka_unit_test(a_later_map_replaces_that_of_its_process),
		cmocka_unit_test(malformed_maps_and_too_many_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
