/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "methods/handlers.h"

#include "base/array.h"
#include "base/thread.h"
#include "protocol/protocol.h"
#include "varlink/call.h"

static void resume_pending(void *state)
{
	struct pending *pending = state;

	pending->resume(pending);
}

static void release_pending(void *state)
{
	struct pending *pending = state;

	while (pending->session_count)
		session_release(pending->sessions[--pending->session_count]);
	bus_unsubscribe(pending->services->bus, &pending->subscription);
	free(pending->sessions);
	free(pending);
}

struct pending *pending_new(struct call *call, void (*resume)(struct pending *pending))
{
	struct error error;
	struct pending *pending = alloc_zeroed(sizeof(*pending), &error);

	if (!pending) {
		call_fail(call, &error);
		return NULL;
	}

	*pending = (struct pending){ call, call_context(call), resume, .since = monotonic_ms() };
	call_suspend(call, resume_pending, release_pending, pending);
	return pending;
}

int pending_hold(struct pending *pending, struct session *session, struct error *error)
{
	struct session **sessions = array_make_room(pending->sessions, pending->session_count,
						    sizeof(struct session *));

	if (!sessions)
		return error_no_memory(error);

	session_hold(session);
	pending->sessions = sessions;
	sessions[pending->session_count++] = session;
	return 0;
}

bool pending_refuse_if_stuck(struct pending *pending, struct session *session)
{
	struct error error;
	bool stuck = session_is_stuck(session, pending->since, &error);

	if (stuck)
		call_refuse(pending->call, REFUSAL_TIMED_OUT, "%s", error.message);
	return stuck;
}

bool caller_may_steer(const struct call *call, const struct session *session)
{
	return !credentials_are_restricted(call_peer(call)) ||
	       call_peer(call)->uid == session_owner(session);
}
