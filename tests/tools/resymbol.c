/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* resymbol FILE SYMBOLS OUT copies a finished trace, with another table of symbols. */
#include <err.h>
#include <fcntl.h>

#include "base/io.h"
#include "format/header.h"

static void encode(struct header *header, struct buffer *out)
{
	buffer_truncate(out, 0);
	header_encode_metadata(header, out);
	header_encode_names(header, out->size, out);
	header_encode_trailer(header, out->size, out);
}

int main(int argc, char **argv)
{
	int from = argc == 4 ? open(argv[1], O_RDONLY) : -1, to;
	struct header header = { 0 };
	struct buffer bytes = { 0 };
	struct header_map map;
	uint64_t start, size, shift;
	struct error error;

	if (from < 0 || header_read(from, &header, &map, &error) < 0 || io_size(from, &size) < 0)
		errx(2, "usage: resymbol FILE SYMBOLS OUT");

	buffer_clear(&header.symbols);
	if (io_read_file(AT_FDCWD, argv[2], &header.symbols, HEADER_MAX_SIZE) < 0)
		err(1, "%s", argv[2]);

	encode(&header, &bytes);
	start = header.streams[0].offset;
	shift = round_up(bytes.size, header.page_size) - start;
	for (uint32_t i = 0; i < header.stream_count; i++)
		header.streams[i].offset += shift;
	encode(&header, &bytes);

	to = open(argv[3], O_WRONLY | O_CREAT | O_TRUNC, 0600);
	if (to < 0 || io_write(to, bytes.data, bytes.size) < 0 ||
	    io_copy(from, start, to, start + shift, size - start) < 0)
		err(1, "%s", argv[3]);

	buffer_clear(&bytes);
	header_clear(&header);
	return 0;
}
