/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Programs' requests, on their way from the daemon's loop to a session's thread. The inbox outlasts
 * the session's recorders, so a change of settings loses no request. Each user has a place and a
 * --trigger-interval of their own, so that one cannot crowd another out.
 */
#ifndef FLYREC_TRIGGER_APP_INBOX_H
#define FLYREC_TRIGGER_APP_INBOX_H

#include "base/error.h"
#include "trigger/app-request.h"

struct app_inbox;

/* A request, with what the kernel says of its sender. */
struct app_call {
	struct app_request request;
	uint32_t pid; /* 0 if the daemon cannot see the process */
	uint32_t uid;
	uint64_t time_ns; /* when the stall ended, by monotonic_ns() */
	int fd;		  /* the connection; `flyrec trigger` stays alive until it is closed */
};

struct app_inbox *app_inbox_new(struct error *error);
void app_inbox_free(struct app_inbox *inbox);

/* Copies @call and its descriptor. If its user must still wait, the call is only counted. */
void app_inbox_post(struct app_inbox *inbox, const struct app_call *call, uint64_t interval_ms);

/* Readable while there is something to take. */
int app_inbox_fd(const struct app_inbox *inbox);

/* Takes the oldest call, if there is one. The caller closes its descriptor. */
bool app_inbox_take(struct app_inbox *inbox, struct app_call *call);

/* The last call of @uid has fired nothing, so the next need not wait for the whole interval. */
void app_inbox_note_refusal(struct app_inbox *inbox, uint32_t uid);

/* How many calls were only counted since this was last asked. */
uint64_t app_inbox_take_suppressed(struct app_inbox *inbox);

#endif
