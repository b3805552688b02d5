/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "varlink/connection.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/io.h"
#include "protocol/protocol.h"
#include "varlink/server.h"

static const struct timeval idle_limit = { .tv_sec = 30 };

void client_wake(struct client *client)
{
	event_active(client->writable, EV_WRITE, 0);
}

bool client_is_behind(const struct client *client)
{
	return client->output.size > 0;
}

void client_send(struct client *client, json_t *message)
{
	if (!message || protocol_encode(message, &client->output) < 0)
		client->broken = true;

	json_decref(message);
	client_wake(client);
}

static void flush(struct client *client)
{
	while (client->sent < client->output.size && !client->broken) {
		ssize_t sent = send(client->fd, client->output.data + client->sent,
				    client->output.size - client->sent, MSG_NOSIGNAL);

		if (sent < 0 && errno == EAGAIN)
			return;
		client->broken = sent < 0;
		client->sent += sent < 0 ? 0 : (size_t)sent;
	}

	buffer_clear(&client->output);
	client->sent = 0;
}

static void end_input(struct client *client)
{
	client->input_ended = true;
	event_del(client->readable);
}

static bool begin_next_call(struct client *client)
{
	struct buffer *input = &client->input;
	size_t length = strlen(buffer_text(input));

	if (client->broken || client_is_behind(client) || call_is_pending(&client->call) ||
	    length == input->size)
		return false;

	event_del(client->idle);
	call_begin(&client->call, input->data, length, &client->received_fd);
	buffer_drop_front(input, length + 1);
	return true;
}

/* One call in a round of the loop, so that a flood of them delays no other client. */
static void advance(struct client *client)
{
	bool began;

	flush(client);
	began = begin_next_call(client);
	if (client->input_ended || client->broken)
		call_hang_up(&client->call);

	if (client->broken) {
		end_input(client);
		if (!call_must_go_on(&client->call))
			control_drop(client->daemon->control, client);
	} else if (client_is_behind(client) || began) {
		event_del(client->writable);
		event_add(client->writable, NULL);
	} else if (client->input_ended && !call_is_pending(&client->call)) {
		control_drop(client->daemon->control, client);
	}
}

static void watch_idleness(struct client *client)
{
	if (!call_is_pending(&client->call) && !event_pending(client->idle, EV_TIMEOUT, NULL))
		event_add(client->idle, &idle_limit);
}

static void take_descriptor(struct client *client, struct msghdr *message)
{
	struct cmsghdr *header = CMSG_FIRSTHDR(message);
	int fd;

	if (!header || header->cmsg_type != SCM_RIGHTS || header->cmsg_len != CMSG_LEN(sizeof(fd)))
		return;

	memcpy(&fd, CMSG_DATA(header), sizeof(fd));
	if (fcntl(fd, F_GETFL) & (O_PATH | O_DIRECTORY)) {
		io_close(&client->received_fd);
		client->received_fd = fd;
		return;
	}

	end_input(client);
	buffer_clear(&client->input);
	call_refuse_descriptor(&client->call, fd);
}

static void receive(struct client *client)
{
	char chunk[64 * KIB];
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control;
	struct iovec part = { chunk, sizeof(chunk) };
	struct msghdr message = { .msg_iov = &part,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(sizeof(int)) };
	ssize_t got = recvmsg(client->fd, &message, MSG_CMSG_CLOEXEC);

	if (got <= 0) {
		if (got == 0 || errno != EAGAIN)
			end_input(client);
		return;
	}

	buffer_add(&client->input, chunk, (size_t)got);
	client->broken |= client->input.failed;
	take_descriptor(client, &message);

	if (client->input.size > REQUEST_MAX_SIZE) {
		end_input(client);
		buffer_clear(&client->input);
		client_send(client, refusal_new(REFUSAL_LIMIT, "the request is larger than 1 MiB"));
	}
}

static void serve(UNUSED evutil_socket_t fd, short what, void *context)
{
	struct client *client = context;

	if (what & EV_READ)
		receive(client);
	if (what & EV_TIMEOUT)
		client->broken = true;

	watch_idleness(client);
	advance(client);
}

struct client *client_new(struct daemon *daemon, int fd, const struct credentials *peer)
{
	struct client *client = calloc(1, sizeof(*client));

	if (!client)
		return NULL;

	client->daemon = daemon;
	client->fd = client->received_fd = -1;
	client->readable = event_new(daemon->base, fd, EV_READ | EV_PERSIST, serve, client);
	client->writable = event_new(daemon->base, fd, EV_WRITE, serve, client);
	client->idle = event_new(daemon->base, -1, 0, serve, client);
	if (call_init(&client->call, client) < 0 || !client->readable || !client->writable ||
	    !client->idle || event_add(client->readable, NULL) < 0) {
		client_free(client);
		return NULL;
	}

	client->fd = fd;
	client->peer = *peer;
	watch_idleness(client);
	return client;
}

void client_free(struct client *client)
{
	struct event *events[] = { client->readable, client->writable, client->idle };

	flush(client);
	call_clear(&client->call);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (events[i])
			event_free(events[i]);

	io_close(&client->fd);
	io_close(&client->received_fd);
	credentials_clear(&client->peer);
	buffer_clear(&client->input);
	buffer_clear(&client->output);
	free(client);
}
