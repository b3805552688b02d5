/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "varlink/server.h"

#include <errno.h>
#include <unistd.h>

#include "base/io.h"
#include "core/listener.h"
#include "core/systemd.h"
#include "protocol/protocol.h"
#include "varlink/call.h"

/* Root and other users each get this many, so that users cannot shut root out. */
#define MAX_CLIENTS 256
#define MAX_CLIENTS_OF_A_USER 64

static const struct timeval accept_pause = { .tv_usec = 100000 };

struct server {
	struct server_setup setup;
	int fd;
	bool made_socket;
	struct event *acceptable;
	struct event *resume;
	struct call *clients[2 * MAX_CLIENTS]; /* the oldest first */
	size_t client_count;
	struct call *owner;
};

static bool has_room_for(const struct server *server, const struct credentials *peer)
{
	size_t own = 0, alike = 0;

	for (size_t i = 0; i < server->client_count; i++) {
		const struct credentials *other = call_peer(server->clients[i]);

		own += other->uid == peer->uid;
		alike += credentials_are_restricted(other) == credentials_are_restricted(peer);
	}

	return alike < MAX_CLIENTS &&
	       (own < MAX_CLIENTS_OF_A_USER || !credentials_are_restricted(peer));
}

static void turn_away(int fd, const char *name, const char *message)
{
	json_auto_t *refusal = refusal_new(name, message);
	CLEANUP(buffer_clear) struct buffer bytes = { 0 };

	if (refusal && protocol_encode(refusal, &bytes) == 0)
		send(fd, bytes.data, bytes.size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void drop(void *context, struct call *client)
{
	struct server *server = context;
	bool was_owner = client == server->owner;
	size_t kept = 0;

	for (size_t i = 0; i < server->client_count; i++)
		if (server->clients[i] != client)
			server->clients[kept++] = server->clients[i];
	server->client_count = kept;
	call_close(client);

	if (was_owner) {
		server->owner = NULL;
		server->setup.owner_gone(server->setup.context);
	}
}

/* Takes over @fd. */
static struct call *admit(struct server *server, int fd)
{
	const struct call_setup setup = { server->setup.loop, server->setup.methods,
					  server->setup.methods_context, drop, server };
	struct call *client = NULL;
	struct credentials peer = { 0 };
	struct error error;

	if (listener_identify(fd, &peer, NULL, &error) < 0)
		turn_away(fd, REFUSAL_FAILED, error.message);
	else if (credentials_are_restricted(&peer) &&
		 !credentials_have_group(&peer, server->setup.group))
		turn_away(fd, REFUSAL_DENIED,
			  "only root and the " ACCESS_GROUP " group may use the daemon; join it, "
			  "and log in again");
	else if (!has_room_for(server, &peer))
		turn_away(fd, REFUSAL_LIMIT, "the daemon has its limit of connections");
	else
		client = call_open(&setup, fd, &peer);

	if (client) {
		server->clients[server->client_count++] = client;
	} else {
		credentials_clear(&peer);
		close(fd);
	}
	return client;
}

static void accept_client(evutil_socket_t listener, UNUSED short what, void *context)
{
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	struct server *server = context;

	if (fd >= 0) {
		admit(server, fd);
	} else if (errno != EAGAIN && errno != ECONNABORTED && errno != EINTR) {
		/* Out of descriptors, the socket stays readable and the loop would spin. */
		event_del(server->acceptable);
		event_add(server->resume, &accept_pause);
	}
}

static void resume_accepting(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	const struct server *server = context;

	event_add(server->acceptable, NULL);
}

static int set_up(struct server *server, struct error *error)
{
	const struct server_setup *setup = &server->setup;

	server->fd = setup->owner_fd < 0 ? systemd_socket() : -1;
	if (server->fd < 0) {
		server->fd = listener_open(setup->socket_path, setup->group, "--socket", error);
		server->made_socket = server->fd >= 0;
	}
	if (server->fd < 0)
		return -1;

	evutil_make_socket_nonblocking(server->fd);
	server->acceptable = loop_watch(setup->loop, server->fd, accept_client, server);
	server->resume = event_new(loop_base(setup->loop), -1, 0, resume_accepting, server);
	if (!server->acceptable || !server->resume)
		return error_no_memory(error);
	if (setup->owner_fd < 0)
		return 0;

	evutil_make_socket_nonblocking(setup->owner_fd);
	server->owner = admit(server, setup->owner_fd);
	return server->owner ? 0 : error_set(error, "cannot use the owner's connection");
}

struct server *server_open(const struct server_setup *setup, struct error *error)
{
	struct server *server = alloc_zeroed(sizeof(*server), error);

	if (!server)
		return NULL;

	server->setup = *setup;
	if (set_up(server, error) == 0)
		return server;

	server_close(server);
	return NULL;
}

void server_set_accepting(struct server *server, bool accepting)
{
	event_del(server->resume);
	if (accepting)
		event_add(server->acceptable, NULL);
	else
		event_del(server->acceptable);
}

void server_refresh(struct server *server)
{
	for (size_t i = 0; i < server->client_count; i++)
		call_refresh(server->clients[i]);
}

void server_close(struct server *server)
{
	if (!server)
		return;

	for (size_t i = 0; i < server->client_count; i++)
		call_close(server->clients[i]);
	loop_free_event(server->acceptable);
	loop_free_event(server->resume);
	if (server->made_socket && server->setup.socket_path[0] != '@')
		unlink(server->setup.socket_path);
	io_close(&server->fd);
	free(server);
}
