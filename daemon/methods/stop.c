/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/jsonx.h"
#include "methods/methods.h"
#include "protocol/protocol.h"
#include "sessions/sessions.h"

static void resume(struct call *call)
{
	struct error error;
	json_t *results;

	for (size_t i = 0; i < call->session_count; i++) {
		if (!session_is_running(call->sessions[i]))
			continue;
		if (session_is_stuck(call->sessions[i], call->waiting_since, &error))
			call_refuse(call, REFUSAL_TIMED_OUT, "%s", error.message);
		return;
	}

	results = json_array();
	for (size_t i = 0; i < call->session_count; i++) {
		call->sessions[i]->collected = true;
		results = jsonx_append(results, session_describe(call->sessions[i]));
	}

	call_reply(call, json_pack("{s:o}", "sessions", results));
}

static int hold_all(struct call *call, bool running, struct error *error)
{
	struct session *session = NULL;

	while ((session = sessions_next(call->daemon->sessions, session)))
		if (call_may_steer(call, session) && session_is_running(session) == running &&
		    call_hold(call, session, error) < 0)
			return -1;

	return 0;
}

/* A session that has ended by itself is stopped by collecting its result. */
static int hold_the_only_one(struct call *call, struct error *error)
{
	if (hold_all(call, true, error) < 0 ||
	    (!call->session_count && hold_all(call, false, error) < 0))
		return -1;
	if (call->session_count <= 1)
		return 0;

	error_usage(error, "name the session to stop, or give --all:");
	for (size_t i = 0; i < call->session_count; i++)
		error_append(error, "%s %s", i ? "," : "", call->sessions[i]->name);
	return -1;
}

static int hold_chosen(struct call *call, struct session *named, struct error *error)
{
	bool all = request_flag(&call->request, "all");

	if (named && all)
		return error_usage(error, "give a name or --all, not both");
	if (named)
		return call_hold(call, named, error);
	if (!all)
		return hold_the_only_one(call, error);
	return hold_all(call, true, error) < 0 ? -1 : hold_all(call, false, error);
}

void method_stop(struct call *call)
{
	const char *name = request_text(&call->request, "name");
	struct session *named = name ? sessions_find(call->daemon->sessions, name) : NULL;
	struct error error = { 0 };

	if (name && !named) {
		call_refuse(call, REFUSAL_NO_SESSION, "there is no session '%.64s'", name);
	} else if (named && !call_may_steer(call, named)) {
		call_refuse(call, REFUSAL_DENIED, "session %s is another user's", name);
	} else if (hold_chosen(call, named, &error) < 0) {
		call_fail(call, &error);
	} else if (!call->session_count && !request_flag(&call->request, "all")) {
		call_refuse(call, REFUSAL_NO_SESSION, "you have no session to stop");
	} else {
		for (size_t i = 0; i < call->session_count; i++)
			session_stop(call->sessions[i], END_STOPPED);

		call->resume = resume;
		call->waiting_since = monotonic_ms();
		call_start_ticking(call);
		resume(call);
	}
}
