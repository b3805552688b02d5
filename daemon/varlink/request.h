/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A Varlink call, checked against the interface. */
#ifndef FLYREC_DAEMON_VARLINK_REQUEST_H
#define FLYREC_DAEMON_VARLINK_REQUEST_H

#include <jansson.h>

#include "base/strlist.h"

#define REQUEST_MAX_DEPTH 16

#define VARLINK_SERVICE "org.varlink.service"

struct call;

struct parameter {
	const char *name;
	enum parameter_type { TYPE_TEXT, TYPE_FLAG, TYPE_OPTIONS } type;
	bool required;
};

/* A table of these ends with a NULL name. */
struct method {
	const char *name;
	void (*handle)(struct call *call);
	struct parameter parameters[4];
	bool needs_more; /* it replies several times */
};

struct request {
	json_t *message;
	json_t *parameters; /* may be NULL */
	const struct method *method;
	bool more;
	bool oneway;
	struct strlist options; /* keys and values in turn */
};

/*
 * On failure, *@refusal gets the reply to send, or NULL without memory. The caller clears @request
 * in any case.
 */
int request_parse(struct request *request, const struct method *methods, const char *text,
		  size_t size, json_t **refusal);
void request_clear(struct request *request);

/* An error reply of the io.flyrec interface. */
json_t *refusal_new(const char *name, const char *message);
json_t *refusal_printf(const char *name, const char *format, ...) PRINTF_LIKE(2);

/* An error reply of org.varlink.service, which has one parameter. */
json_t *refusal_standard(const char *name, const char *parameter, const char *value);

#endif
