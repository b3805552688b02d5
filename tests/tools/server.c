/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A server with threads, which all have its name. It prints a line when it is ready, and after each
 * of these signals. SIGUSR1: 100 workers come and go. SIGUSR2: the first thread ends. SIGHUP: it
 * exits with status 3.
 */

#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

/* For a uprobe. */
__attribute__((noinline)) static void *handle_request(void *request)
{
	getppid();
	return request;
}

static void *idle(void *nothing)
{
	pause();
	return nothing;
}

static pthread_t start(void *(*run)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, NULL))
		errx(1, "cannot start a thread");
	return thread;
}

int main(void)
{
	sigset_t signals;
	int number = 0;

	setlinebuf(stdout);
	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigaddset(&signals, SIGUSR2);
	sigaddset(&signals, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	for (int i = 0; i < 4; i++)
		start(idle);
	puts("ready");

	while (sigwait(&signals, &number) == 0 && number == SIGUSR1) {
		for (int i = 0; i < 100; i++)
			pthread_join(start(handle_request), NULL);
		puts("served");
	}
	if (number == SIGHUP)
		return 3;

	puts("leaving");
	pthread_exit(NULL);
}
