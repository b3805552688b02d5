/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What `receive` and `record --host` share: a receiver, the signals, and printing results. */
#ifndef FLYREC_DAEMON_CLI_RECEPTION_H
#define FLYREC_DAEMON_CLI_RECEPTION_H

#include "cli.h"

struct reception;

/* Whether the option @key is about the files, and so applies to the receiver. */
bool reception_takes(const char *key);

/* Takes the receiver's options from @options. Blocks SIGINT, SIGTERM and SIGHUP from here on. */
struct reception *reception_open(const struct invocation *invocation, const struct strlist *options,
				 struct error *error);

/*
 * Has another thread call @watch with each of those signals, and with 0 a few times a second, until
 * the reception is closed.
 */
int reception_watch(struct reception *reception, void (*watch)(void *context, int signal),
		    void *context, struct error *error);

/* Returns false if the stream was left before its end for a reason other than an @error. */
bool reception_run(struct reception *reception, int fd, struct error *error);

/* These two are for any thread. */
bool reception_has_begun(struct reception *reception);
void reception_stop(struct reception *reception);

/*
 * Prints the totals, frees the reception and returns the exit status. May set or clear @error.
 * @command_status is -1 if there is no COMMAND. Accepts NULL.
 */
int reception_close(struct reception *reception, int command_status, struct error *error);

#endif
