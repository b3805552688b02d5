/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* cmocka, with the headers that it needs first. */
#ifndef FLYREC_TESTS_UNIT_UNIT_H
#define FLYREC_TESTS_UNIT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/macros.h"

#define TEST(name) static void name(UNUSED void **state)

#define assert_contains(text, part)                                          \
	do {                                                                 \
		if (!strstr((text), (part)))                                 \
			fail_msg("\"%s\" is not in \"%s\"", (part), (text)); \
	} while (0)

#endif
