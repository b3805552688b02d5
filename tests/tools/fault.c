/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * fault fail|refuse|short|kill CALLS [N [ERRNO]]   sets the plan; CALLS is "all" or names with
 * commas fault off                                        ends it, and prints the calls seen and
 * the one hit
 */
#include "fault.h"

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

int main(int argc, char **argv)
{
	static const char *const modes[] = { "off", "fail", "refuse", "short", "kill" };
	struct fault_plan *plan = fault_plan_map();
	size_t mode = 0;

	while (argc > 1 && mode < ARRAY_SIZE(modes) && strcmp(modes[mode], argv[1]) != 0)
		mode++;
	if (mode == ARRAY_SIZE(modes) || argc < (mode == FAULT_NONE ? 2 : 3))
		errx(2, "usage: fault MODE CALLS [N [ERRNO]], or fault off");

	plan->mode = FAULT_NONE;
	if (mode == FAULT_NONE) {
		printf("%ld %s\n", (long)plan->seen, plan->fired);
		return 0;
	}

	text_format(plan->calls, sizeof(plan->calls), ",%s,", argv[2]);
	if (strcmp(argv[2], "all") == 0)
		plan->calls[0] = '\0';
	plan->chosen = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
	plan->code = argc > 4 ? (int)strtol(argv[4], NULL, 10) : EIO;
	plan->seen = 0;
	plan->fired[0] = '\0';
	plan->mode = (int)mode;
	return 0;
}
