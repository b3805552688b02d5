/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "relay.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/io.h"
#include "base/thread.h"

struct relay {
	pthread_t thread;
	int fd;
	int done_fd;
	atomic_bool done;
	int code; /* of the failure, or 0 */
	char chunk[256 * KIB];
};

/* Whoever has given us standard output may have made it non-blocking. */
static int write_out(const char *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(STDOUT_FILENO, data + done, size - done);

		if (written < 0 && errno != EAGAIN)
			return errno;
		if (written < 0)
			poll(&(struct pollfd){ STDOUT_FILENO, POLLOUT, 0 }, 1, -1);
		done += (size_t)MAX(written, 0);
	}
	return 0;
}

/* A flight session writes nothing for hours, so a reader that has gone is watched for too. */
static int copy(struct relay *relay)
{
	int code = 0;

	while (!code) {
		struct pollfd polled[] = { { relay->fd, POLLIN, 0 }, { STDOUT_FILENO, 0, 0 } };
		ssize_t got;

		poll(polled, ARRAY_SIZE(polled), -1);
		if (!polled[0].revents) {
			code = polled[1].revents ? EPIPE : 0;
			continue;
		}

		got = read(relay->fd, relay->chunk, sizeof(relay->chunk));
		if (got <= 0)
			return got < 0 ? errno : 0;
		code = write_out(relay->chunk, (size_t)got);
	}
	return code;
}

static void *run(void *argument)
{
	struct relay *relay = argument;

	relay->code = copy(relay);
	relay_cut(relay);
	relay->done = true;
	eventfd_write(relay->done_fd, 1);
	return NULL;
}

static void free_relay(struct relay *relay)
{
	io_close(&relay->fd);
	io_close(&relay->done_fd);
	free(relay);
}

struct relay *relay_start(int *daemon_fd, struct error *error)
{
	struct relay *relay = alloc_zeroed(sizeof(*relay), error);
	int ends[2] = { -1, -1 };

	if (!relay)
		return NULL;

	relay->done_fd = io_eventfd(error);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		error_errno(error, "cannot make a socket");
	relay->fd = ends[0];
	*daemon_fd = ends[1];
	if (relay->fd >= 0 && relay->done_fd >= 0 &&
	    thread_start(&relay->thread, "flyrec-relay", run, relay, error) == 0)
		return relay;

	free_relay(relay);
	return NULL;
}

int relay_done_fd(const struct relay *relay)
{
	return relay ? relay->done_fd : -1;
}

void relay_cut(struct relay *relay)
{
	shutdown(relay->fd, SHUT_RDWR);
}

int relay_finish(struct relay *relay, struct error *error)
{
	if (!relay->done) {
		pthread_detach(relay->thread);
		return error_set(error, "the stream's reader has not taken its end");
	}

	pthread_join(relay->thread, NULL);
	errno = relay->code;
	if (errno)
		error_errno(error, "cannot write the stream to standard output");
	free_relay(relay);
	return error_is_set(error) ? -1 : 0;
}
