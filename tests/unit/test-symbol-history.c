/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The symbols of modules that have gone. */
#include "capture/symbol-history.h"
#include "unit.h"

#define KERNEL "ffffffff81000000 T _stext\n"
#define CODE "ffffffffc0100000 t disk_read\t[disk]\n"
#define INIT_CODE "ffffffffc0200000 t disk_init\t[disk]\n"
#define OTHER "ffffffffc0200010 t net_send\t[net]\n"

static void assert_displaced(const char *before, const char *now, const char *expected)
{
	struct symbol_history history = { 0 };
	char displaced[64] = "";

	assert_int_equal(symbol_history_update(&history, before, now, displaced), 0);
	assert_string_equal(displaced, expected);
	symbol_history_forget(&history, UINT64_MAX);
}

static void only_a_module_that_has_gone_is_displaced(void **state UNUSED)
{
	assert_displaced(KERNEL CODE INIT_CODE, KERNEL OTHER, "[disk]");
	assert_displaced(KERNEL CODE INIT_CODE, KERNEL CODE OTHER, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_module_that_has_gone_is_displaced),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
