/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "foreign-flags.h"

#include <string.h>

#include "base/macros.h"

static const struct {
	const char *flags[8];
	const char *advice;
} foreign[] = {
	{ { "-N", "-V", "-A", "--proxy", "--name", "--tsync-interval" },
	  "flyrec records one machine; for another, run `ssh HOST flyrec record -o - > trace.dat`" },
	{ { "-k" }, "flyrec always leaves tracefs as it found it" },
	{ { "--compression" }, "run `trace-cmd convert --compression` on the finished file" },
};

const char *foreign_flag_advice(const char *flag)
{
	for (size_t i = 0; i < ARRAY_SIZE(foreign); i++)
		for (size_t j = 0; j < ARRAY_SIZE(foreign[i].flags) && foreign[i].flags[j]; j++)
			if (strcmp(foreign[i].flags[j], flag) == 0)
				return foreign[i].advice;

	return NULL;
}
