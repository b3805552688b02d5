/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * event-times FILE prints each event's CPU and time, as the installed libflyrec gives them. It
 * loads the library itself, because libtool would link it to the one in the build tree.
 */
#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "flyrec.h"

#define LOAD(library, name) ((__typeof__(name) *)dlsym((library), #name))

int main(int argc, char **argv)
{
	void *library = dlopen("libflyrec.so.1", RTLD_NOW);
	struct flyrec_file *file;
	char *message = NULL;
	int found;

	if (argc != 2)
		errx(2, "usage: event-times FILE");
	if (!library)
		errx(1, "%s", dlerror());

	file = LOAD(library, flyrec_file_open)(argv[1], &message);
	if (!file)
		errx(1, "%s", message);

	while ((found = LOAD(library, flyrec_file_next)(file, &message)) > 0)
		printf("%u %" PRIu64 "\n", LOAD(library, flyrec_event_cpu)(file),
		       LOAD(library, flyrec_event_time)(file));
	if (found < 0)
		errx(1, "%s", message);

	LOAD(library, flyrec_file_close)(file);
	return 0;
}
