/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * numbered-calls makes system calls until it is killed, and a burst of them at each SIGUSR1. They
 * fail and change nothing, and each has a number of its own, by which its event is known in any
 * buffer: readahead() in its offset, and mincore() in its start. The length of that is 0 or 1.
 */
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define STEADY_ROUNDS 3
#define BURST_ROUNDS 1000

int main(void)
{
	const struct timespec rest = { .tv_nsec = 50000000 };
	long number = 0;
	sigset_t burst;

	sigemptyset(&burst);
	sigaddset(&burst, SIGUSR1);
	sigprocmask(SIG_BLOCK, &burst, NULL);

	for (;;) {
		int rounds = sigtimedwait(&burst, NULL, &rest) < 0 ? STEADY_ROUNDS : BURST_ROUNDS;

		for (; rounds > 0; rounds--, number++) {
			syscall(SYS_readahead, -1L, number, 0L, 0L, 0L);
			syscall(SYS_mincore, number, number % 2, NULL);
		}
	}
}
