/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "cli.h"
#include "print.h"
#include "reception.h"

struct receiving {
	struct reception *reception;
	bool interrupted;
};

/* In a pipeline the sender gets Ctrl-C too, and has the end of its stream still to send. */
static void take_signal(void *context, int signal)
{
	struct receiving *receiving = context;

	if (signal == SIGINT && !receiving->interrupted)
		print_line(stderr, "Waiting for the sender to finish; Ctrl-C again stops at once");
	else if (signal)
		reception_stop(receiving->reception);
	receiving->interrupted |= signal == SIGINT;
}

int command_receive(struct invocation *invocation, struct error *error)
{
	struct receiving receiving = { 0 };

	if (isatty(STDIN_FILENO)) {
		error_usage(error,
			    "receive reads standard input; pipe `flyrec record --stream` into it");
		return STATUS_USAGE;
	}

	receiving.reception = reception_open(invocation, &invocation->options, error);
	if (receiving.reception &&
	    reception_watch(receiving.reception, take_signal, &receiving, error) == 0)
		reception_run(receiving.reception, STDIN_FILENO, error);
	return reception_close(receiving.reception, -1, error);
}
