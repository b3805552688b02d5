/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "flyrec.h"
#include "trigger/app-request.h"

#define MOST_CALLS_A_SECOND 20

/* When all of a server's requests are slow, it must not get slower for saying so. */
static bool is_within_limit(void)
{
	static atomic_uint second, calls;
	unsigned int now = (unsigned int)(monotonic_ms() / 1000);

	if (second != now && atomic_exchange(&second, now) != now)
		calls = 0;
	return atomic_fetch_add(&calls, 1) < MOST_CALLS_A_SECOND;
}

int flyrec_trigger(const char *text, uint64_t took_ns)
{
	struct app_request request;
	pid_t thread;
	int fd;

	if (!text || took_ns > INT64_MAX)
		return io_fail(EINVAL);
	if (!is_within_limit())
		return io_fail(EAGAIN);

	request = (struct app_request){ .ended_ns = realtime_ns(), .took_ns = took_ns };
	thread = (pid_t)syscall(SYS_gettid);
	request.thread = thread == getpid() ? 0 : (uint32_t)thread;
	text_format(request.text, sizeof(request.text), "%.*s", APP_TEXT_MAX, text);

	fd = app_request_send(&request);
	if (fd < 0)
		return -1;
	io_close(&fd);
	return 0;
}
