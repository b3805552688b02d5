/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "signals.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/io.h"
#include "configured.h"

struct signals {
	struct daemon *daemon;
	int fd;
	struct event *event;
};

static sigset_t handled_signals(void)
{
	const int numbers[] = { SIGUSR1, SIGUSR2, SIGHUP, SIGTERM, SIGINT, SIGRTMIN, SIGRTMIN + 1 };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaddset(&set, numbers[i]);
	return set;
}

void signals_hold(void)
{
	sigset_t set = handled_signals();

	sigprocmask(SIG_BLOCK, &set, NULL);

	/* These come as errors too, where they can be dealt with. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

/* All that are pending are read before any is acted on. */
static void receive(evutil_socket_t fd, UNUSED short what, void *context)
{
	struct daemon *daemon = ((struct signals *)context)->daemon;
	struct signalfd_siginfo info;
	sigset_t got;

	sigemptyset(&got);
	while (read(fd, &info, sizeof(info)) > 0)
		sigaddset(&got, (int)info.ssi_signo);

	if (sigismember(&got, SIGTERM) || sigismember(&got, SIGINT))
		daemon_shut_down(daemon);
	if (daemon->shutting_down || daemon_is_private(daemon))
		return;

	if (sigismember(&got, SIGHUP))
		configured_reload(daemon);
	if (sigismember(&got, SIGUSR1) || sigismember(&got, SIGUSR2))
		configured_signal(daemon, sigismember(&got, SIGUSR1), sigismember(&got, SIGUSR2));
}

int signals_open(struct daemon *daemon, struct error *error)
{
	struct signals *signals = calloc(1, sizeof(*signals));
	sigset_t set = handled_signals();

	if (!signals)
		return error_no_memory(error);

	daemon->signals = signals;
	signals->daemon = daemon;
	signals->fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals->fd >= 0)
		signals->event = event_new(daemon->base, signals->fd, EV_READ | EV_PERSIST, receive,
					   signals);

	if (!signals->event || event_add(signals->event, NULL) < 0)
		return error_errno(error, "cannot wait for signals");
	return 0;
}

void signals_close(struct signals *signals)
{
	if (!signals)
		return;

	if (signals->event)
		event_free(signals->event);
	io_close(&signals->fd);
	free(signals);
}
