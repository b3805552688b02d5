/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A client's connection, which has one call at a time. It never blocks, and the next request is not
 * read before the last reply is sent, so a client can make the daemon hold only so much for it.
 */
#ifndef FLYREC_DAEMON_VARLINK_CALL_H
#define FLYREC_DAEMON_VARLINK_CALL_H

#include "base/credentials.h"
#include "core/loop.h"
#include "varlink/request.h"

struct call_setup {
	struct loop *loop;
	const struct method *methods;
	void *context;					 /* for the methods */
	void (*closed)(void *server, struct call *call); /* frees the connection */
	void *server;
};

/* For the server. Takes over @fd and @peer on success. */
struct call *call_open(const struct call_setup *setup, int fd, const struct credentials *peer);
void call_close(struct call *call);
void call_refresh(struct call *call);

/* For methods. */
void *call_context(const struct call *call);
const struct request *call_request(const struct call *call);

/* NULL or false for a parameter that was not given. */
const char *call_text(const struct call *call, const char *parameter);
bool call_flag(const struct call *call, const char *parameter);

const struct credentials *call_peer(const struct call *call);
pid_t call_peer_pid(const struct call *call);

/* The directory that came with the request, or -1. Whoever takes it over sets it to -1. */
int *call_directory(struct call *call);

/* The client will send no more, which is how it ends a Record. */
bool call_has_hung_up(const struct call *call);
size_t call_unsent_bytes(const struct call *call);

/* Leaves the call open: @resume runs at each refresh, tick and hang-up, and @release at its end. */
void call_suspend(struct call *call, void (*resume)(void *state), void (*release)(void *state),
		  void *state);
void call_set_ticking(struct call *call, bool ticking);

/*
 * Runs @work in a thread and replies with its JSON under @key, or with its error. @release, which
 * may be NULL, gets @state afterwards, also after a failure.
 */
typedef json_t *call_work_fn(const struct call *call, void *state, struct error *error);
void call_reply_from_job(struct call *call, const char *key, call_work_fn *work,
			 void (*release)(void *state), void *state);

/* These take over the JSON, NULL if out of memory. All but call_reply_more() end the call. */
void call_reply_more(struct call *call, json_t *parameters);
void call_reply(struct call *call, json_t *parameters);
void call_end_with(struct call *call, json_t *message);
#define call_refuse(call, name, ...) call_end_with(call, refusal_printf(name, __VA_ARGS__))

/* Refuses in the way that suits @error. */
void call_fail(struct call *call, const struct error *error);

#endif
