/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream/channel.h"

#include <errno.h>
#include <limits.h>
#include <linux/sockios.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/io.h"
#include "base/program.h"
#include "base/scheduling.h"
#include "base/thread.h"
#include "base/units.h"
#include "base/worker.h"

#define STALL_TIMEOUT_MS 20000
#define POLL_INTERVAL_MS 20

/* For a program to pass on what it has read, and for one that has failed to say why. */
#define EXIT_TIMEOUT_MS 60000
#define FAILED_EXIT_TIMEOUT_MS 1000

struct channel {
	const struct strlist *program; /* its words; empty for the client's socket */
	struct progress *progress;
	bool always_times_out;
	int fd;
	pid_t pid;	      /* or 0 */
	struct error failure; /* of the client's socket */
};

struct channel *channel_new(const struct settings *settings, int socket_fd,
			    struct progress *progress, struct error *error)
{
	bool has_program = settings->send_to.count > 0;
	struct channel *channel;

	if (!has_program && socket_fd < 0) {
		error_usage(error, "--stream needs the socket that `flyrec record` sends with it");
		return NULL;
	}

	channel = alloc_zeroed(sizeof(*channel), error);
	if (!channel)
		return NULL;

	channel->program = &settings->send_to;
	channel->progress = progress;
	channel->always_times_out = has_program && settings_is_flight(settings);
	channel->fd = has_program ? -1 : socket_fd;
	return channel;
}

static int finish_program(struct channel *channel, uint64_t timeout_ms, struct error *error)
{
	pid_t pid = channel->pid;

	channel->pid = 0;
	io_close(&channel->fd);
	return program_finish(pid, channel->program->items[0], -1, timeout_ms, error);
}

void channel_abandon(struct channel *channel, const struct error *cause)
{
	channel->failure = *cause;
	if (channel->pid)
		finish_program(channel, FAILED_EXIT_TIMEOUT_MS, IGNORE_ERROR);
}

void channel_free(struct channel *channel)
{
	if (channel)
		channel_abandon(channel, IGNORE_ERROR);
	free(channel);
}

struct launch {
	struct channel *channel;
	int input_fd;
};

/* A thread of its own, so that the program does not inherit the writer's priority. */
static int launch_program(void *context, struct error *error)
{
	const struct launch *launch = context;
	const struct program_setup setup = { launch->channel->program,
					     .input_fd = launch->input_fd };

	scheduling_relax();
	launch->channel->pid = program_start(&setup, error);
	return 0;
}

int channel_open(struct channel *channel, struct error *error)
{
	int ends[2];

	if (!channel->program->count) {
		*error = channel->failure;
		return error_is_set(error) ? -1 : 0;
	}

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(error, "cannot make a socket");

	worker_call_once("flyrec-launch", launch_program, &(struct launch){ channel, ends[1] },
			 error);
	io_close(&ends[1]);

	channel->fd = ends[0];
	if (channel->pid > 0)
		return 0;

	channel->pid = 0;
	io_close(&channel->fd);
	return -1;
}

static int fail(struct channel *channel, bool stalled, struct error *error)
{
	const char *reader = channel->pid ? channel->program->items[0] : "the stream's reader";
	struct error ending;

	if (stalled)
		error_with_code(error, ETIMEDOUT, "%s has read nothing for %s", reader,
				units_duration(STALL_TIMEOUT_MS).text);
	else
		error_set(error, "%s has gone before the stream's end", reader);

	if (!channel->pid)
		channel->failure = *error;
	else if (finish_program(channel, FAILED_EXIT_TIMEOUT_MS, &ending) < 0 && !ending.code &&
		 !stalled)
		*error = ending;
	return -1;
}

/* Waits up to @timeout for @events. *@deadline begins as 0, and is set once there is a limit. */
static int await(struct channel *channel, short events, int timeout, uint64_t *deadline,
		 struct error *error)
{
	struct pollfd polled[] = {
		{ channel->fd, events, 0 },
		{ *deadline ? -1 : progress_end_fd(channel->progress), POLLIN, 0 },
	};

	if (!*deadline && channel->always_times_out)
		*deadline = monotonic_ms() + STALL_TIMEOUT_MS;
	if (*deadline && !timeout_until(*deadline))
		return fail(channel, true, error);

	poll(polled, ARRAY_SIZE(polled),
	     *deadline ? MIN(timeout, timeout_until(*deadline)) : timeout);
	if (polled[0].revents & (POLLHUP | POLLERR))
		return fail(channel, false, error);
	if (polled[1].revents && !*deadline)
		*deadline = monotonic_ms() + STALL_TIMEOUT_MS;
	return 0;
}

int channel_write(void *context, const void *data, size_t size, struct error *error)
{
	struct channel *channel = context;
	uint64_t deadline = 0;

	for (size_t done = 0; done < size;) {
		ssize_t sent = send(channel->fd, (const char *)data + done, size - done,
				    MSG_DONTWAIT | MSG_NOSIGNAL);

		if (sent > 0) {
			done += (size_t)sent;
			deadline = 0;
		} else if (errno != EAGAIN && errno != EINTR) {
			return fail(channel, false, error);
		} else if (await(channel, POLLOUT, STALL_TIMEOUT_MS / 20, &deadline, error) < 0) {
			return -1;
		}
	}
	return 0;
}

int channel_await_reader(struct channel *channel, struct error *error)
{
	uint64_t deadline = 0;
	int unread = 0, before = INT_MAX;

	if (!channel->pid)
		return 0;

	while (ioctl(channel->fd, SIOCOUTQ, &unread) == 0 && unread) {
		if (unread < before)
			deadline = 0;
		before = unread;
		if (await(channel, 0, POLL_INTERVAL_MS, &deadline, error) < 0)
			return -1;
	}

	/* A reader that has exited leaves nothing unread either. */
	deadline = 0;
	return await(channel, 0, 0, &deadline, error);
}

int channel_close(struct channel *channel, struct error *error)
{
	CLEANUP(io_close) int fd = -1;
	socklen_t size = sizeof(int);
	int unread = 0;

	if (!channel->pid)
		return 0;

	/* The socket stays open, since it tells of a reader that exits with input left. */
	shutdown(channel->fd, SHUT_WR);
	fd = channel->fd;
	channel->fd = -1;
	if (finish_program(channel, EXIT_TIMEOUT_MS, error) < 0)
		return -1;

	getsockopt(fd, SOL_SOCKET, SO_ERROR, &unread, &size);
	if (unread)
		return error_set(error, "%s has gone before the stream's end",
				 channel->program->items[0]);
	return 0;
}
