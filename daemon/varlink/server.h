/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The control socket: listening, checking each peer's credentials, and limiting connections. */
#ifndef FLYREC_DAEMON_VARLINK_SERVER_H
#define FLYREC_DAEMON_VARLINK_SERVER_H

#include "core/loop.h"
#include "varlink/request.h"

struct server;

struct server_setup {
	struct loop *loop;
	const char *socket_path;
	gid_t group; /* whose members may connect, or -1 */
	const struct method *methods;
	void *methods_context;
	int owner_fd; /* a private daemon's connection to its `flyrec record`, or -1 */
	void (*owner_gone)(void *context);
	void *context;
};

struct server *server_open(const struct server_setup *setup, struct error *error);
void server_close(struct server *server);

/* While it does not accept, new clients wait in the socket's backlog. */
void server_set_accepting(struct server *server, bool accepting);

/* Resumes every suspended call. */
void server_refresh(struct server *server);

#endif
