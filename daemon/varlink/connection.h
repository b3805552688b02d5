/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * One connection, with one call at a time. It never blocks, and the next request is not read
 * before the last reply is sent, so a client can make the daemon hold only so much for it.
 */
#ifndef FLYREC_DAEMON_VARLINK_CONNECTION_H
#define FLYREC_DAEMON_VARLINK_CONNECTION_H

#include "base/list.h"
#include "varlink/call.h"

struct client {
	struct list_link link;
	struct daemon *daemon;
	struct credentials peer;
	struct call call;

	int fd;
	int received_fd; /* for the next request, or -1 */
	struct buffer input;
	struct buffer output;
	size_t sent;
	struct event *readable;
	struct event *writable;
	struct event *idle;
	bool input_ended;
	bool broken;
};

/* Takes over @fd and @peer on success. */
struct client *client_new(struct daemon *daemon, int fd, const struct credentials *peer);
void client_free(struct client *client);

/* Takes over @message. NULL, which is a message that could not be made, ends the connection. */
void client_send(struct client *client, json_t *message);

bool client_is_behind(const struct client *client);

/* Makes the loop look at the client soon, as when its call has ended. */
void client_wake(struct client *client);

#endif
