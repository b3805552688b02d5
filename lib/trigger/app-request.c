/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trigger/app-request.h"

#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/io.h"
#include "base/text.h"

#define DEFAULT_APP_SOCKET "/run/flyrec/trigger/socket"

const char *app_socket_path(void)
{
	return environment_or(APP_SOCKET_VARIABLE, DEFAULT_APP_SOCKET);
}

int app_request_send(const struct app_request *request)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char message[APP_REQUEST_MAX];
	int fd;

	if (!text_format(address.sun_path, sizeof(address.sun_path), "%s", app_socket_path()))
		return io_fail(ENAMETOOLONG);

	text_format(message, sizeof(message), "%" PRIu32 " %" PRIu64 " %" PRIu64 " %s",
		    request->thread, request->ended_ns, request->took_ns, request->text);
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    send(fd, message, strlen(message) + 1, MSG_NOSIGNAL) < 0)
		io_close(&fd);
	return fd;
}

/* Moves *@at past a number and the space after it. */
static bool take_number(const char **at, uint64_t most, uint64_t *number)
{
	size_t digits = strspn(*at, "0123456789");

	if (!digits || (*at)[digits] != ' ')
		return false;

	*number = strtoull(*at, NULL, 10);
	*at += digits + 1;
	return *number <= most;
}

bool app_request_parse(const char *message, struct app_request *request)
{
	uint64_t thread;
	size_t length;

	if (!take_number(&message, INT32_MAX, &thread) ||
	    !take_number(&message, INT64_MAX, &request->ended_ns) ||
	    !take_number(&message, INT64_MAX, &request->took_ns))
		return false;

	length = strlen(message) - text_ends_with(message, "\n");
	request->thread = (uint32_t)thread;
	text_format(request->text, sizeof(request->text), "%.*s", (int)length, message);
	text_make_printable(request->text);
	return true;
}
