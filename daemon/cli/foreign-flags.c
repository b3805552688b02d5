/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "foreign-flags.h"

#include <stddef.h>
#include <string.h>

#include "base/macros.h"

static const struct {
	const char *flags[8];
	const char *advice;
} foreign[] = {
	{ { "-N", "-V", "-t", "-A", "--proxy", "--name", "--tsync-interval" },
	  "flyrec records one machine; for another, run `ssh HOST flyrec record -o - > trace.dat`" },
	{ { "-k" }, "flyrec always leaves tracefs as it found it" },
	{ { "--compression" }, "run `trace-cmd convert --compression` on the finished file" },
	{ { "--cmdlines-size" }, "flyrec names every task without it" },
	{ { "--temp" }, "flyrec makes no temporary files" },
	{ { "--stderr" }, "flyrec's messages always go to standard error" },
	{ { "--verbose", "--debug" }, "`flyrec status` and the daemon's log tell what happens" },
	{ { "--profile", "--by-comm", "-G", "-H", "-S" },
	  "choose the events with -e and -T, and run `trace-cmd report --profile` on the file" },
	{ { "--proc-map" }, "save /proc/PID/maps beside the trace" },
	{ { "--tsc2nsec" }, "use a clock that counts nanoseconds, such as -C mono_raw" },
};

const char *foreign_flag_advice(const char *flag)
{
	for (size_t i = 0; i < ARRAY_SIZE(foreign); i++)
		for (size_t j = 0; j < ARRAY_SIZE(foreign[i].flags) && foreign[i].flags[j]; j++)
			if (strcmp(foreign[i].flags[j], flag) == 0)
				return foreign[i].advice;

	return NULL;
}
