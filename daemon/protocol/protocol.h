/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the daemon and the command line agree on; see docs/protocol.md. */
#ifndef FLYREC_DAEMON_PROTOCOL_PROTOCOL_H
#define FLYREC_DAEMON_PROTOCOL_PROTOCOL_H

#include <jansson.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/buffer.h"
#include "base/error.h"

#define DEFAULT_SOCKET "/run/flyrec/control"
#define SOCKET_VARIABLE "FLYREC_SOCKET"
#define ACCESS_GROUP "flyrec"
#define DEFAULT_SESSION "default"

#define INTERFACE "io.flyrec"
#define REFUSAL_BAD_REQUEST INTERFACE ".BadRequest"
#define REFUSAL_DENIED INTERFACE ".Denied"
#define REFUSAL_FAILED INTERFACE ".Failed"
#define REFUSAL_HANDED_OVER INTERFACE ".HandedOver"
#define REFUSAL_LIMIT INTERFACE ".LimitReached"
#define REFUSAL_NO_SESSION INTERFACE ".NoSuchSession"
#define REFUSAL_TIMED_OUT INTERFACE ".TimedOut"

#define REQUEST_MAX_SIZE MIB

enum exit_status {
	STATUS_DONE = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_EVENTS_LOST = 3,
};

struct address {
	struct sockaddr_un un;
	socklen_t size;
};

/* A @path that begins with '@' is in the abstract namespace. */
int protocol_address(const char *path, struct address *address, struct error *error);

/* Appends @message and the NUL that ends it. */
int protocol_encode(const json_t *message, struct buffer *out);

#endif
