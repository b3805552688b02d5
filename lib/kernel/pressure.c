/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/pressure.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "base/units.h"

#define SHORTEST_WINDOW_MS 500
#define LONGEST_WINDOW_MS 10000
#define UNPRIVILEGED_STEP_MS 2000

int pressure_parse(const char *text, struct pressure_limit *limit, struct error *error)
{
	size_t length = strcspn(text, " \t");
	char times[64], *slash = NULL;

	text_format(limit->resource, sizeof(limit->resource), "%.*s", (int)length, text);
	if (strcmp(limit->resource, "cpu") != 0 && strcmp(limit->resource, "memory") != 0 &&
	    strcmp(limit->resource, "io") != 0)
		return error_usage(error, "pressure is on cpu, memory or io, not on '%.*s'",
				   (int)MIN(length, 64), text);

	if (text_format(times, sizeof(times), "%s", text + length + strspn(text + length, " \t")))
		slash = strchr(times, '/');
	if (slash)
		*slash = '\0';
	if (!slash || !units_parse_duration(times, &limit->stall_ms) ||
	    !units_parse_duration(slash + 1, &limit->window_ms))
		return error_usage(error, "expected STALL/WINDOW, as in 'pressure:%s 200ms/2s'",
				   limit->resource);

	if (limit->window_ms < SHORTEST_WINDOW_MS || limit->window_ms > LONGEST_WINDOW_MS)
		return error_usage(error, "the kernel takes a window of 500ms to 10s");
	if (!limit->stall_ms || limit->stall_ms > limit->window_ms)
		return error_usage(error, "the stall must be from 1ms to the length of the window");
	return 0;
}

int pressure_open(const struct pressure_limit *limit, struct error *error)
{
	struct formatted path = text_printf("/proc/pressure/%s", limit->resource);
	struct formatted request = text_printf("some %" PRIu64 " %" PRIu64, limit->stall_ms * 1000,
					       limit->window_ms * 1000);
	int fd = open(path.text, O_RDWR | O_NONBLOCK | O_CLOEXEC);

	/* The kernel writes a NUL over the last byte. */
	if (fd >= 0 && io_write(fd, request.text, strlen(request.text) + 1) == 0)
		return fd;

	error_errno(error, "cannot watch %s", path.text);
	io_close(&fd);
	if (error->code == ENOENT || error->code == EOPNOTSUPP)
		error_append(error,
			     "; the kernel needs CONFIG_PSI, and psi=1 if that is off by default");
	else if (error->code == EINVAL && limit->window_ms % UNPRIVILEGED_STEP_MS)
		error_append(error,
			     "; without CAP_SYS_RESOURCE the window must be a multiple of 2s");
	return -1;
}
