/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trigger/pressure.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "kernel/cgroup.h"

#define UNPRIVILEGED_STEP_MS 2000
#define NEEDS_PSI "; the kernel needs CONFIG_PSI, and psi=1 if that is off by default"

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
		error_append(error, NEEDS_PSI);
	else if (error->code == EINVAL && limit->window_ms % UNPRIVILEGED_STEP_MS)
		error_append(error,
			     "; without CAP_SYS_RESOURCE the window must be a multiple of 2s");
	return -1;
}

int pressure_read_total(const struct pressure_limit *limit, const char *cgroup, uint64_t *total_us,
			struct error *error)
{
	CLEANUP(io_close) int root_fd = cgroup_open_root(error);
	CLEANUP(buffer_clear) struct buffer text = { 0 };
	const char *total;

	if (root_fd < 0 || cgroup_check(root_fd, cgroup, error) < 0)
		return -1;
	if (cgroup_read(root_fd, cgroup, text_printf("%s.pressure", limit->resource).text, &text) <
	    0) {
		error_errno(error, "cannot read %s.pressure of the cgroup %s", limit->resource,
			    cgroup);
		return error_append(error, NEEDS_PSI);
	}

	/* The first line is for "some". */
	total = strstr(buffer_text(&text), "total=");
	if (!total || !text_find_number(total, "total=", total_us))
		return error_set(error, "cannot understand the pressure of the cgroup %s", cgroup);
	return 0;
}

uint64_t pressure_history_add(struct pressure_history *history, const struct pressure_limit *limit,
			      struct pressure_sample sample)
{
	const size_t room = ARRAY_SIZE(history->samples);
	uint64_t stall_us = 0;

	/* The total goes back when the cgroup is removed and made again. */
	if (history->count &&
	    sample.total_us < history->samples[(history->count - 1) % room].total_us)
		history->count = 0;

	for (size_t i = 0; i < MIN(history->count, room); i++)
		if (sample.time_ms - history->samples[i].time_ms <= limit->window_ms)
			stall_us = MAX(stall_us, sample.total_us - history->samples[i].total_us);
	history->samples[history->count++ % room] = sample;

	if (stall_us < limit->stall_ms * 1000 || sample.time_ms < history->quiet_until)
		return 0;
	history->quiet_until = sample.time_ms + limit->window_ms;
	return stall_us;
}
