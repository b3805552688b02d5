/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "signals.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/macros.h"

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

int signals_open(void)
{
	sigset_t set = handled_signals();

	return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

sigset_t signals_read(int fd)
{
	struct signalfd_siginfo info;
	sigset_t got;

	sigemptyset(&got);
	while (read(fd, &info, sizeof(info)) > 0)
		sigaddset(&got, (int)info.ssi_signo);
	return got;
}
