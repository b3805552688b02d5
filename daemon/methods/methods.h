/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The table of methods of io.flyrec and org.varlink.service, their handlers, and pending calls. */
#ifndef FLYREC_DAEMON_METHODS_METHODS_H
#define FLYREC_DAEMON_METHODS_METHODS_H

#include "sessions/reload.h"
#include "varlink/request.h"

/* The context of every call. A handler replies, or leaves its call open. */
struct services {
	struct runtime *runtime;
	struct sessions *sessions;
	struct wanted *wanted;
	struct reload *reload; /* NULL in a private daemon */
};

extern const struct method daemon_methods[];

struct pending {
	struct call *call;
	const struct services *services;
	void (*resume)(struct pending *pending);
	struct session **sessions; /* held until the call ends */
	size_t session_count;
	uint64_t since;
	struct subscription subscription;
	uint64_t ticket; /* of Dump and Rotate */
	uint64_t missed; /* by Watch */
	bool pauses;	 /* by Pause, and not Resume */
	bool told_start; /* by Record */
};

/* Suspends the call; freed when the call ends. Out of memory, fails the call and returns NULL. */
struct pending *pending_new(struct call *call, void (*resume)(struct pending *pending));

/* Likewise, and holds @session. Returns NULL if @session is NULL because the call was refused. */
struct pending *pending_new_for(struct call *call, struct session *session,
				void (*resume)(struct pending *pending));
int pending_hold(struct pending *pending, struct session *session, struct error *error);

/* Refuses the call if @session has been stuck for the stop timeout. Returns whether it did. */
bool pending_refuse_if_stuck(struct pending *pending, struct session *session);

/* Whether the caller may stop, change or rotate @session; for Dump, its --group may too. */
bool caller_may_steer(const struct call *call, const struct session *session);

/*
 * The active session that the call names, or else the caller's only one that @fits. Otherwise it
 * refuses the call and returns NULL. @kind, as in "flight ", and @verb are for those refusals.
 */
struct session *caller_choose(struct call *call, const char *verb, const char *kind,
			      bool (*fits)(const struct session *session, const void *context),
			      const void *context);

/* Whether to wait for the state directory to store @session's start or stop. */
bool pending_awaits_storing(const struct pending *pending, const struct session *session);

/* A reply's parameters, with a session's @description, which is taken over. */
json_t *session_reply(json_t *description);

void method_attach(struct call *call);
void method_set(struct call *call);
void method_pause(struct call *call);
void method_resume(struct call *call);
void method_reload(struct call *call);
void method_start(struct call *call);
void method_record(struct call *call);
void method_stop(struct call *call);
void method_status(struct call *call);
void method_mark(struct call *call);
void method_add_process_map(struct call *call);
void method_list(struct call *call);
void method_dump(struct call *call);
void method_rotate(struct call *call);
void method_watch(struct call *call);
void method_list_files(struct call *call);
void method_list_presets(struct call *call);

#endif
