/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * sample big|little LONG_SIZE PAGE_SIZE CPUS BUFFERS [OPTION...] writes a made-up trace to standard
 * output. sample_option() says how to spell an OPTION.
 */
#include "../support/sample.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"

static uint32_t number(const char *text)
{
	return (uint32_t)strtoul(text, NULL, 10);
}

int main(int argc, char **argv)
{
	struct buffer file = { 0 }, options = { 0 };

	if (argc < 6)
		errx(2, "usage: sample big|little LONG_SIZE PAGE_SIZE CPUS BUFFERS [OPTION...]");

	for (int i = 6; i < argc; i++)
		sample_option(argv[i], strcmp(argv[1], "big") == 0, &options);

	sample_file_with(&(struct sample_shape){ strcmp(argv[1], "big") == 0,
						 (uint8_t)number(argv[2]), number(argv[2]),
						 number(argv[3]), number(argv[4]),
						 number(argv[5]) - 1 },
			 &options, &file);
	if (io_write(STDOUT_FILENO, file.data, file.size) < 0)
		err(1, "cannot write");

	buffer_clear(&options);
	buffer_clear(&file);
	return 0;
}
