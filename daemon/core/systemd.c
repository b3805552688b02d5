/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "core/systemd.h"

#include <inttypes.h>
#include <time.h>

#include "base/text.h"

#ifdef HAVE_SYSTEMD
#include <systemd/sd-daemon.h>

int systemd_socket(void)
{
	if (sd_listen_fds(1) < 1 ||
	    sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, 1, NULL, 0) <= 0)
		return -1;
	return SD_LISTEN_FDS_START;
}

void systemd_tell(const char *state)
{
	sd_notify(0, state);
}

static uint64_t watchdog_microseconds(void)
{
	uint64_t microseconds;

	return sd_watchdog_enabled(0, &microseconds) > 0 ? microseconds : 0;
}
#else
int systemd_socket(void)
{
	return -1;
}

void systemd_tell(UNUSED const char *state)
{
}

static uint64_t watchdog_microseconds(void)
{
	return 0;
}
#endif

void systemd_ask_for_time(uint64_t milliseconds)
{
	char state[64];

	text_format(state, sizeof(state), "EXTEND_TIMEOUT_USEC=%" PRIu64, milliseconds * 1000);
	systemd_tell(state);
}

static void feed_watchdog(UNUSED evutil_socket_t fd, UNUSED short what, UNUSED void *context)
{
	systemd_tell("WATCHDOG=1");
}

int systemd_feed_watchdog(struct loop *loop, struct event **timer, struct error *error)
{
	uint64_t period = watchdog_microseconds() / 2;
	struct timeval interval = { (time_t)(period / 1000000), (suseconds_t)(period % 1000000) };

	*timer = NULL;
	if (!period)
		return 0;

	*timer = event_new(loop_base(loop), -1, EV_PERSIST, feed_watchdog, NULL);
	return !*timer || event_add(*timer, &interval) < 0 ? error_no_memory(error) : 0;
}
