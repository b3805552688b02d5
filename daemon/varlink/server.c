/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "varlink/server.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "core/systemd.h"
#include "protocol/protocol.h"
#include "sessions/messages.h"
#include "varlink/listener.h"
#include "varlink/peer.h"

/* Counted apart, so that users cannot shut root out. */
#define MAX_CLIENTS 256
#define MAX_CLIENTS_OF_A_USER 64

static const struct timeval accept_pause = { .tv_usec = 100000 };

struct control {
	struct daemon *daemon;
	int fd;
	bool made_socket;
	struct event *acceptable;
	struct event *resume;
	struct list clients;
	struct client *owner;
};

static bool has_room_for(const struct control *control, const struct credentials *peer)
{
	size_t own = 0, alike = 0;

	for (struct client *client = list_first(&control->clients); client;
	     client = list_next(&client->link)) {
		own += client->peer.uid == peer->uid;
		alike += credentials_are_restricted(&client->peer) ==
			 credentials_are_restricted(peer);
	}

	return alike < MAX_CLIENTS &&
	       (own < MAX_CLIENTS_OF_A_USER || !credentials_are_restricted(peer));
}

static void turn_away(int fd, const char *name, const char *message)
{
	json_t *refusal = refusal_new(name, message);
	struct buffer bytes = { 0 };

	if (refusal && protocol_encode(refusal, &bytes) == 0)
		send(fd, bytes.data, bytes.size, MSG_DONTWAIT | MSG_NOSIGNAL);
	buffer_clear(&bytes);
	json_decref(refusal);
}

/* Takes over @fd. */
static struct client *admit(struct control *control, int fd)
{
	struct client *client = NULL;
	struct credentials peer = { 0 };
	struct error error;

	if (peer_identify(fd, &peer, &error) < 0)
		turn_away(fd, REFUSAL_FAILED, error.message);
	else if (!peer_is_allowed(&peer, control->daemon->group))
		turn_away(fd, REFUSAL_DENIED,
			  "only root and the " ACCESS_GROUP " group may use the daemon; join it, "
			  "and log in again");
	else if (!has_room_for(control, &peer))
		turn_away(fd, REFUSAL_LIMIT, "the daemon has its limit of connections");
	else
		client = client_new(control->daemon, fd, &peer);

	if (client) {
		list_append(&control->clients, &client->link, client);
	} else {
		credentials_clear(&peer);
		close(fd);
	}
	return client;
}

static void accept_client(evutil_socket_t listener, UNUSED short what, void *context)
{
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	struct control *control = context;

	if (fd >= 0) {
		admit(control, fd);
	} else if (errno != EAGAIN && errno != ECONNABORTED && errno != EINTR) {
		/* Out of descriptors, the socket stays readable and the loop would spin. */
		event_del(control->acceptable);
		event_add(control->resume, &accept_pause);
	}
}

static void resume_accepting(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	const struct control *control = context;

	event_add(control->acceptable, NULL);
}

int control_open(struct daemon *daemon, struct error *error)
{
	struct control *control = calloc(1, sizeof(*control));

	if (!control)
		return error_no_memory(error);

	daemon->control = control;
	control->daemon = daemon;
	control->fd = daemon_is_private(daemon) ? -1 : systemd_socket();
	if (control->fd < 0) {
		control->fd = listener_open(daemon->socket_path, daemon->group, error);
		control->made_socket = control->fd >= 0;
	}
	if (control->fd < 0)
		return -1;

	evutil_make_socket_nonblocking(control->fd);
	control->acceptable =
		event_new(daemon->base, control->fd, EV_READ | EV_PERSIST, accept_client, control);
	control->resume = event_new(daemon->base, -1, 0, resume_accepting, control);
	if (!control->acceptable || !control->resume || event_add(control->acceptable, NULL) < 0)
		return error_no_memory(error);

	if (!daemon_is_private(daemon))
		return 0;

	evutil_make_socket_nonblocking(daemon->owner_fd);
	control->owner = admit(control, daemon->owner_fd);
	return control->owner ? 0 : error_set(error, "cannot use the owner's connection");
}

void control_refresh(struct control *control)
{
	for (struct client *client = list_first(&control->clients); client;
	     client = list_next(&client->link))
		call_refresh(&client->call);
}

void control_tell(struct control *control, const struct happening *happening)
{
	for (struct client *client = list_first(&control->clients); client;
	     client = list_next(&client->link))
		if (client->call.hear)
			client->call.hear(&client->call, happening);
}

void control_drop(struct control *control, struct client *client)
{
	bool was_owner = client == control->owner;

	list_remove(&control->clients, &client->link);
	client_free(client);
	if (was_owner) {
		control->owner = NULL;
		daemon_shut_down(control->daemon);
	}
}

void control_close(struct control *control)
{
	struct client *client, *next;

	if (!control)
		return;

	for (client = list_first(&control->clients); client; client = next) {
		next = list_next(&client->link);
		client_free(client);
	}

	if (control->acceptable)
		event_free(control->acceptable);
	if (control->resume)
		event_free(control->resume);
	if (control->made_socket)
		listener_remove(control->daemon->socket_path);
	io_close(&control->fd);
	free(control);
}
