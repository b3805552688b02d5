/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * connections SOCKET COUNT        holds COUNT connections, prints its pid and waits to be killed
 * connections SOCKET --send FILE  sends a descriptor of FILE, and prints the reply
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/link.h"

int main(int argc, char **argv)
{
	struct error error = { 0 };
	struct link link;

	if (argc == 4) {
		if (link_call(argv[1], false, "Status", json_object(), open(argv[3], O_RDONLY),
			      &error))
			errx(1, "the descriptor was accepted");
		puts(error.message);
		return 0;
	}

	if (argc != 3)
		errx(2, "usage: connections SOCKET COUNT|--send FILE");

	for (long count = strtol(argv[2], NULL, 10); count > 0; count--)
		if (link_open(&link, argv[1], false, &error) < 0)
			errx(1, "%s", error.message);

	dprintf(STDOUT_FILENO, "%d\n", getpid());
	pause();
	return 0;
}
