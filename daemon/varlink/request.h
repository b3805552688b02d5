/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A Varlink call, checked against the interface. */
#ifndef FLYREC_DAEMON_VARLINK_REQUEST_H
#define FLYREC_DAEMON_VARLINK_REQUEST_H

#include <jansson.h>

#include "base/strlist.h"

#define REQUEST_MAX_DEPTH 16

enum method {
	METHOD_START,
	METHOD_RECORD,
	METHOD_STOP,
	METHOD_STATUS,
	METHOD_MARK,
	METHOD_LIST,
	METHOD_DUMP,
	METHOD_ROTATE,
	METHOD_WATCH,
	METHOD_LIST_FILES,
	METHOD_GET_INFO,
	METHOD_GET_DESCRIPTION,
	METHOD_COUNT,
};

struct request {
	json_t *message;
	json_t *parameters; /* may be NULL */
	enum method method;
	bool more;
	bool oneway;
	struct strlist options; /* keys and values in turn */
};

/*
 * On failure, *@refusal gets the reply to send, or NULL without memory. The caller clears @request
 * in any case.
 */
int request_parse(struct request *request, const char *text, size_t size, json_t **refusal);
void request_clear(struct request *request);

/* NULL or false for a parameter that was not given. */
const char *request_text(const struct request *request, const char *parameter);
bool request_flag(const struct request *request, const char *parameter);

/* An error reply of the io.flyrec interface. */
json_t *refusal_new(const char *name, const char *message);

/* An error reply of org.varlink.service, which has one parameter. */
json_t *refusal_standard(const char *name, const char *parameter, const char *value);

#endif
