/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The far end of `record --host`, and what the two ends say on ssh's standard input. The command
 * line travels there too, so that no shell ever reads it. See docs/protocol.md.
 */
#ifndef FLYREC_DAEMON_CLI_REMOTE_H
#define FLYREC_DAEMON_CLI_REMOTE_H

#include "base/error.h"
#include "base/strlist.h"

#define REMOTE_COMMAND "remote"
#define REMOTE_HEARTBEAT_MS 5000

/* One byte each, after the request. */
#define REMOTE_ALIVE '.'
#define REMOTE_INTERRUPT 'I'
#define REMOTE_TERMINATE 'T'

/* The first of @words names the output in messages. The others are `flyrec record`'s arguments. */
void remote_encode_request(const struct strlist *words, struct buffer *out);

/*
 * Starts a thread that turns the orders into SIGINT and SIGTERM for this process, and their end or
 * a long silence into SIGHUP.
 */
int remote_follow_orders(struct error *error);

#endif
