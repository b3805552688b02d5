/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* unblock-signals PROGRAM [ARGUMENT]... runs it with no signal blocked. Ignored ones stay so. */

#include <err.h>
#include <signal.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	sigset_t none;

	if (argc < 2)
		errx(2, "usage: unblock-signals PROGRAM [ARGUMENT]...");

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execvp(argv[1], argv + 1);
	err(127, "%s", argv[1]);
}
