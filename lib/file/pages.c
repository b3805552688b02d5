/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "file/pages.h"

#include <errno.h>
#include <unistd.h>

const uint8_t *pages_take(const struct pages *pages, size_t size, uint8_t *spare)
{
	if (pages->bytes)
		return pages->bytes;

	for (size_t done = 0; done < size;) {
		ssize_t got = read(pages->pipe_fd, spare + done, size - done);

		if (got == 0)
			errno = EIO;
		if (got <= 0)
			return NULL;
		done += (size_t)got;
	}

	return spare;
}
