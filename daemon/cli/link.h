/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The command line's Varlink connection to flyrecd. If no daemon is listening, it can spawn a
 * private daemon, which serves this process over a socket pair and exits when that is closed.
 */
#ifndef FLYREC_DAEMON_CLI_LINK_H
#define FLYREC_DAEMON_CLI_LINK_H

#include <jansson.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

/* After a handover, a client tries this often and this long to reach the next daemon. */
#define RECONNECT_INTERVAL_MS 50
#define RECONNECT_TIMEOUT_MS 30000

struct link {
	int fd;
	struct buffer input;
	bool answered;	      /* the daemon has sent something */
	pid_t private_daemon; /* or 0 */
	char private_socket[64];
};

/* With @or_private, a daemon of this process's own is started if none listens at @socket. */
int link_open(struct link *link, const char *socket, bool or_private, struct error *error);

/* Also waits for a private daemon to end, if @wait. */
void link_close(struct link *link, bool wait);

/* Takes over @parameters. @dir_fd is passed with SCM_RIGHTS unless it is -1. */
int link_send(struct link *link, const char *method, json_t *parameters, bool more, int dir_fd,
	      struct error *error);

/* Whether link_receive() has a reply without reading. */
bool link_has_reply(const struct link *link);

/*
 * Waits for a reply and returns a new reference to its parameters. A refusal is an error, and a
 * connection that ended has the code EPIPE, or after a handover ERESTART. @continues may be NULL.
 */
json_t *link_receive(struct link *link, bool *continues, struct error *error);

/* Whether to reconnect, because @error is from a handover. Set *@deadline to 0 at first. */
bool link_should_retry(const struct link *link, const struct error *error, uint64_t *deadline);

/*
 * Opens, sends, receives one reply and closes. With NULL @parameters, from a call that failed, it
 * returns NULL and leaves @error as it is.
 */
json_t *link_call(const char *socket, bool or_private, const char *method, json_t *parameters,
		  int dir_fd, struct error *error);

#endif
