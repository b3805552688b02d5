/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * client NAME LOG REQUEST ENDING: a victim for real servers. It writes REQUEST to standard output
 * again and again, and reads an answer with that ENDING from standard input. For each slow answer
 * it adds to LOG when the request was due and when the answer came, in microseconds.
 */

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common.h"

#define PERIOD (30 * MS)
#define SLOW (200 * MS)

static void read_answer(const char *ending)
{
	char answer[4096] = "";
	size_t size = 0;

	while (!strstr(answer, ending)) {
		ssize_t more = read(STDIN_FILENO, answer + size, sizeof(answer) - 1 - size);

		if (more <= 0)
			errx(1, "the answer ends with '%s'", answer);
		size += (size_t)more;
	}
}

int main(int argc, char **argv)
{
	int log;

	if (argc != 5)
		errx(2, "usage: client NAME LOG REQUEST ENDING");
	set_name(argv[1]);
	log = must(open(argv[2], O_WRONLY | O_CREAT | O_APPEND, 0600));

	for (;;) {
		int64_t due = now() + PERIOD, answered;

		sleep_for(PERIOD);
		must(write(STDOUT_FILENO, argv[3], strlen(argv[3])));
		read_answer(argv[4]);
		answered = now();
		if (answered - due >= SLOW)
			dprintf(log, "%" PRId64 " %" PRId64 "\n", due / US, answered / US);
	}
}
