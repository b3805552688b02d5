/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "unit.h"

#include <stdio.h>

#include "kernel/function-name.h"

TEST(a_name_ends_before_the_arguments)
{
	static const char *const cases[][2] = {
		{ "main", " constant=%di" },
		{ "main.(*T).Add", " n=+0(%ax)" },
		{ "f(int, char) const", " const=%di" },
		{ "operator new(unsigned long)", " size=%di" },
		{ "T::operator<<", " a=%di b=%si" },
		{ "<T as core::ops::Fn() -> u8>::call", "\tself=%di" },
		{ "unclosed(", " a=%di" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char text[100];

		snprintf(text, sizeof(text), "%s%s", cases[i][0], cases[i][1]);
		assert_int_equal(function_name_length(text), strlen(cases[i][0]));
	}
}

TEST(a_symbol_matches_the_names_of_its_function)
{
	static const struct {
		const char *symbol, *name;
		enum name_match match;
	} cases[] = {
		{ "read", "read", MATCH_SYMBOL },
		{ "readv", "read", MATCH_NONE },
		{ "read", "readv", MATCH_NONE },
		{ "parse.isra.0", "parse", MATCH_VARIANT },
		{ "parse.llvm.123", "parse", MATCH_SHORT },
		{ "net/http.(*Server).Serve", "http.(*Server).Serve", MATCH_SHORT },
		{ "gopkg.in/yaml%2ev3.Marshal", "gopkg.in/yaml.v3.Marshal", MATCH_WHOLE },
		{ "main.Map[go.shape.int]", "main.Map", MATCH_SHORT },
		{ "main.run.func1", "main.run", MATCH_NONE },
#ifdef HAVE_LIBIBERTY
		{ "_Z1fic", "f(int,char)", MATCH_WHOLE },
		{ "_Z1fic", "f(int)", MATCH_NONE },
		{ "_Z1fi.cold", "f", MATCH_VARIANT },
		{ "_ZNK1T1fEi", "T::f(int)", MATCH_SHORT },
		{ "_Z4nameB5cxx11v", "name", MATCH_SHORT },
		{ "_ZN12_GLOBAL__N_11fEv", "f", MATCH_SHORT },
		{ "_ZN1TlsEi", "T::operator<", MATCH_NONE },
		{ "_ZN45_$LT$app..T$u20$as$u20$core..fmt..Display$GT$3fmt17h0123456789abcdefE",
		  "app::T::fmt", MATCH_SHORT },
#endif
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		if (function_name_match(cases[i].symbol, cases[i].name) != cases[i].match)
			fail_msg("%s and %s", cases[i].symbol, cases[i].name);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_ends_before_the_arguments),
		cmocka_unit_test(a_symbol_matches_the_names_of_its_function),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
