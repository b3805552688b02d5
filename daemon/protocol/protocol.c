/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "protocol/protocol.h"

#include <stddef.h>
#include <string.h>

#include "base/jsonx.h"

int protocol_address(const char *path, struct address *address, struct error *error)
{
	size_t length = strlen(path);

	*address = (struct address){ .un.sun_family = AF_UNIX };
	if (!length || length >= sizeof(address->un.sun_path))
		return error_usage(error, "a socket's path takes from 1 to %zu bytes",
				   sizeof(address->un.sun_path) - 1);

	memcpy(address->un.sun_path, path, length + 1);
	if (path[0] == '@')
		address->un.sun_path[0] = '\0';
	address->size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
	return 0;
}

int protocol_encode(const json_t *message, struct buffer *out)
{
	int result = jsonx_dump(message, out);

	buffer_fill(out, '\0', 1);
	return out->failed ? -1 : result;
}
