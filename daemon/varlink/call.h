/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A client's call, from its request to its last reply. Methods that must wait leave it pending. */
#ifndef FLYREC_DAEMON_VARLINK_CALL_H
#define FLYREC_DAEMON_VARLINK_CALL_H

#include "base/credentials.h"
#include "daemon.h"
#include "varlink/request.h"

struct client;
struct happening;
struct session;

struct call {
	struct client *client;
	struct daemon *daemon;
	const struct credentials *peer;
	struct request request;
	int *received_fd;

	/* Set while it waits for sessions: called at each change, and at each tick once begun. */
	void (*resume)(struct call *call);
	struct session **sessions;
	size_t session_count;
	struct event *tick;
	uint64_t waiting_since;
	bool told_start;
	bool hung_up;

	/* Set while it listens. */
	void (*hear)(struct call *call, const struct happening *happening);
	uint64_t ticket;
	uint64_t missed;

	/* A thread has the call's memory. */
	unsigned int job_count;
};

int call_init(struct call *call, struct client *client);
void call_clear(struct call *call);

void call_begin(struct call *call, const char *text, size_t size, int *received_fd);
void call_refresh(struct call *call);

/* The client will send no more, which is how it ends a Record. */
void call_hang_up(struct call *call);

/* Closing a stranger's file can block, so that is a job; the connection counts until it is done. */
void call_refuse_descriptor(struct call *call, int fd);

bool call_is_pending(const struct call *call);
bool call_must_go_on(const struct call *call);

/* For methods. Holding a session keeps it until the call ends. */
int call_hold(struct call *call, struct session *session, struct error *error);
void call_start_ticking(struct call *call);

/* Whether the caller may stop, dump or rotate it. */
bool call_may_steer(const struct call *call, const struct session *session);

/* Starts a job, or fails the call, as for too long a glob. @context is NULL for lack of memory. */
int call_start_job(struct call *call, void (*work)(void *), void (*done)(void *), void *context);

/* For @done. Takes over @found, and replies with it under @key unless @error is set. */
void call_conclude_job(struct call *call, const char *key, json_t *found,
		       const struct error *error);

/* These take over the JSON, which is NULL for lack of memory. All but the first end the call. */
void call_reply_and_go_on(struct call *call, json_t *parameters);
void call_reply(struct call *call, json_t *parameters);
void call_refuse_with(struct call *call, json_t *refusal);
void call_refuse(struct call *call, const char *name, const char *format, ...) PRINTF_LIKE(3);

/* Refuses in the way that suits @error. */
void call_fail(struct call *call, const struct error *error);

#endif
