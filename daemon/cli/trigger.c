/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/units.h"
#include "cli.h"
#include "print.h"
#include "trigger/app-request.h"

/* The daemon looks this process up in /proc, and then closes the connection. */
#define LONGEST_WAIT_MS 5000

static int read_request(const struct invocation *invocation, struct app_request *request,
			struct error *error)
{
	int64_t pid = getppid();

	if (invocation->took && value_nanoseconds(invocation->took, &request->took_ns, error) < 0)
		return -1;
	if (invocation->pid && value_number(invocation->pid, 1, INT32_MAX, &pid, error) < 0)
		return -1;
	request->thread = (uint32_t)pid;

	for (int i = 0; i < invocation->word_count; i++) {
		size_t used = strlen(request->text);

		if (!text_format(request->text + used, sizeof(request->text) - used, "%s%s",
				 i ? " " : "", invocation->words[i]))
			return error_usage(error, "the text takes %d bytes at most", APP_TEXT_MAX);
	}
	return 0;
}

static void explain_refusal(struct error *error)
{
	error_errno(error, "cannot ask at %s", app_socket_path());
	if (error->code == ENOENT || error->code == ECONNREFUSED)
		error_append(error, "; is a session with --trigger app running?");
	else if (error->code == EACCES || error->code == EPIPE)
		error_append(
			error,
			"; no session's --trigger-group has this user, or the user asks too often");
}

int command_trigger(struct invocation *invocation, struct error *error)
{
	struct app_request request = { .ended_ns = realtime_ns() };
	CLEANUP(io_close) int fd = -1;

	if (read_request(invocation, &request, error) < 0)
		return STATUS_USAGE;

	fd = app_request_send(&request);
	if (fd < 0) {
		explain_refusal(error);
		return STATUS_FAILED;
	}

	poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, LONGEST_WAIT_MS);
	if (invocation->json)
		print_line(stdout, "{}");
	return STATUS_DONE;
}
