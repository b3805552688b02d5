/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a program sends to the trigger socket; see docs/protocol.md. */
#ifndef FLYREC_TRIGGER_APP_REQUEST_H
#define FLYREC_TRIGGER_APP_REQUEST_H

#include <stdbool.h>
#include <stdint.h>

#define APP_SOCKET_VARIABLE "FLYREC_TRIGGER_SOCKET"

/* What is left of a file's note after app_firing_describe()'s longest beginning. */
#define APP_TEXT_MAX 160
#define APP_REQUEST_MAX (APP_TEXT_MAX + 64)

struct app_request {
	uint32_t thread;   /* in the sender's PID namespace; or 0 for the sender's first thread */
	uint64_t ended_ns; /* by CLOCK_REALTIME, which no namespace shifts; or 0 for now */
	uint64_t took_ns;  /* or 0 */
	char text[APP_TEXT_MAX + 1];
};

const char *app_socket_path(void);

/* Never blocks. Returns the connection, which the caller closes; or -1 with errno set. */
int app_request_send(const struct app_request *request);

/* Cuts a long text, and makes it printable. Returns false if @message is no request. */
bool app_request_parse(const char *message, struct app_request *request);

#endif
