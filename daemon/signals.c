/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "signals.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <syslog.h>
#include <unistd.h>

#include "base/io.h"
#include "core/log.h"
#include "sessions/configured.h"
#include "sessions/sessions.h"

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

	/* If it were ignored, a hook's status could not be had. */
	signal(SIGCHLD, SIG_DFL);
}

/* Dumps the flight sessions, or rotates the streaming ones. */
static void save_all(struct daemon *daemon, bool flight)
{
	struct session *session = NULL;
	bool any = false;

	while ((session = sessions_next(daemon->sessions, session))) {
		struct error error = { 0 };

		if (!session_is_active(session) || !session->recorder ||
		    settings_is_flight(&session->settings) != flight)
			continue;

		any = true;
		if (!(flight ? recorder_dump(session->recorder, NULL, &error) :
			       recorder_rotate(session->recorder, &error)))
			log_error(session->name, &error);
	}

	if (!any)
		log_line(LOG_INFO, "there is no session to %s", flight ? "dump" : "rotate");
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
	if (daemon->shutting_down)
		return;

	if (sigismember(&got, SIGRTMIN))
		save_all(daemon, true);
	if (sigismember(&got, SIGRTMIN + 1))
		save_all(daemon, false);
	if (daemon_is_private(daemon))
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
