/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "core/systemd.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"

#ifdef HAVE_SYSTEMD
#include <systemd/sd-daemon.h>

#define STORED_PREFIX "stored-"

/* The descriptors that the daemon was started with: any sockets, and then the stored ones. */
static int passed_count;
static char **passed_names;

int systemd_socket(void)
{
	passed_count = sd_listen_fds_with_names(1, &passed_names);
	if (passed_count < 1 ||
	    sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, 1, NULL, 0) <= 0)
		return -1;
	return SD_LISTEN_FDS_START;
}

int systemd_socket_at(const char *path)
{
	for (int fd = SD_LISTEN_FDS_START + 1; fd < SD_LISTEN_FDS_START + passed_count; fd++)
		if (sd_is_socket_unix(fd, SOCK_STREAM, 1, path, 0) > 0)
			return fd;
	return -1;
}

bool systemd_store(const char *name, int fd)
{
	struct formatted state =
		text_printf("FDSTORE=1\nFDPOLL=0\nFDNAME=" STORED_PREFIX "%s", name);

	return getenv("FDSTORE") && sd_pid_notify_with_fds(0, 0, state.text, &fd, 1) > 0;
}

int systemd_fetch(const char *name)
{
	for (int i = 0; i < passed_count; i++)
		if (strcmp(passed_names[i], text_printf(STORED_PREFIX "%s", name).text) == 0)
			return fcntl(SD_LISTEN_FDS_START + i, F_DUPFD_CLOEXEC, 0);
	return -1;
}

void systemd_empty_store(void)
{
	for (int i = 0; i < passed_count; i++) {
		if (text_starts_with(passed_names[i], STORED_PREFIX)) {
			sd_notifyf(0, "FDSTOREREMOVE=1\nFDNAME=%s", passed_names[i]);
			close(SD_LISTEN_FDS_START + i);
		}
		free(passed_names[i]);
	}

	free((void *)passed_names);
	passed_names = NULL;
	passed_count = 0;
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

int systemd_socket_at(UNUSED const char *path)
{
	return -1;
}

bool systemd_store(UNUSED const char *name, UNUSED int fd)
{
	return false;
}

int systemd_fetch(UNUSED const char *name)
{
	return -1;
}

void systemd_empty_store(void)
{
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
	systemd_tell(text_printf("EXTEND_TIMEOUT_USEC=%" PRIu64, milliseconds * 1000).text);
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
