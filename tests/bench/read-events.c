/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* read-events FILE takes each event's time, name and task through the public library. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "flyrec.h"

int main(int argc, char **argv)
{
	char *message = NULL;
	struct flyrec_file *file = argc == 2 ? flyrec_file_open(argv[1], &message) : NULL;
	int found = file ? 1 : -1;
	uint64_t named = 0;

	while (found > 0 && (found = flyrec_file_next(file, &message)) > 0)
		named += flyrec_event_time(file) && flyrec_event_name(file) &&
			 flyrec_event_task(file);

	flyrec_file_close(file);
	if (found < 0)
		errx(1, "%s", message ? message : "usage: read-events FILE");
	printf("%" PRIu64 "\n", named);
	return 0;
}
