/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Stop: ends the chosen sessions, and replies once their files are complete. */
#include "base/jsonx.h"
#include "methods/methods.h"
#include "protocol/protocol.h"
#include "varlink/call.h"

static void resume(struct pending *pending)
{
	json_t *results;

	for (size_t i = 0; i < pending->session_count; i++) {
		if (session_is_running(pending->sessions[i])) {
			pending_refuse_if_stuck(pending, pending->sessions[i]);
			return;
		}
		if (pending_awaits_storing(pending, pending->sessions[i]))
			return;
	}

	results = json_array();
	for (size_t i = 0; i < pending->session_count; i++) {
		session_collect(pending->sessions[i]);
		results = jsonx_append(results, session_describe(pending->sessions[i]));
	}
	call_reply(pending->call, json_pack("{s:o}", "sessions", results));
}

static int hold_all(struct pending *pending, bool running, struct error *error)
{
	struct session *session = NULL;

	while ((session = sessions_next(pending->services->sessions, session)))
		if (caller_may_steer(pending->call, session) &&
		    session_is_running(session) == running &&
		    pending_hold(pending, session, error) < 0)
			return -1;
	return 0;
}

/* A session that has ended by itself is stopped by collecting its result. */
static int hold_chosen(struct pending *pending, struct session *named, bool all,
		       struct error *error)
{
	if (named && all)
		return error_usage(error, "give a name or --all, not both");
	if (named)
		return pending_hold(pending, named, error);

	if (hold_all(pending, true, error) < 0)
		return -1;
	if ((all || !pending->session_count) && hold_all(pending, false, error) < 0)
		return -1;
	if (all || pending->session_count <= 1)
		return 0;

	error_usage(error, "name the session to stop, or give --all:");
	for (size_t i = 0; i < pending->session_count; i++)
		error_append(error, "%s %s", i ? "," : "", session_name(pending->sessions[i]));
	return -1;
}

void method_stop(struct call *call)
{
	const char *name = call_text(call, "name");
	bool all = call_flag(call, "all");
	bool discard = call_flag(call, "discard");
	struct pending *pending = pending_new(call, resume);
	struct session *named;
	struct error error;

	if (!pending)
		return;

	named = name ? sessions_find(pending->services->sessions, name) : NULL;
	if (name && !named) {
		call_refuse(call, REFUSAL_NO_SESSION, "there is no session '%.64s'", name);
	} else if (named && !caller_may_steer(call, named)) {
		call_refuse(call, REFUSAL_DENIED, "session %s is another user's", name);
	} else if (hold_chosen(pending, named, all, &error) < 0) {
		call_fail(call, &error);
	} else if (!pending->session_count && !all) {
		call_refuse(call, REFUSAL_NO_SESSION, "you have no session to stop");
	} else {
		for (size_t i = 0; i < pending->session_count; i++)
			wanted_stop(pending->services->wanted, pending->sessions[i],
				    discard ? END_DISCARDED : END_STOPPED);
		call_set_ticking(call, true);
		resume(pending);
	}
}
