/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * `record --stream`: the daemon writes the stream into a socket, and a thread copies it to standard
 * output. So the daemon never holds a descriptor that could block it or lend it to someone else.
 */
#ifndef FLYREC_DAEMON_CLI_RELAY_H
#define FLYREC_DAEMON_CLI_RELAY_H

#include "base/error.h"

struct relay;

/* *@daemon_fd gets the end to send with the call, which the caller closes. */
struct relay *relay_start(int *daemon_fd, struct error *error);

/* Readable once all is copied, or standard output has failed. -1 for NULL. */
int relay_done_fd(const struct relay *relay);

/* Makes the daemon's further writes fail. */
void relay_cut(struct relay *relay);

/* Fails unless all was copied. A thread that is still copying is left until the process exits. */
int relay_finish(struct relay *relay, struct error *error);

#endif
