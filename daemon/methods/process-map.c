/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* AddProcessMap: a client gives its session the mappings of a process, for its files. */
#include "methods/methods.h"
#include "protocol/protocol.h"
#include "sessions/session-change.h"
#include "varlink/call.h"

static void reply(struct call *call, bool added)
{
	call_reply(call, json_pack("{s:b}", "added", added));
}

/* A session can end at any moment, and a map that comes too late for it is no mistake. */
static void add_once_changed(struct pending *pending)
{
	struct session *session = pending->sessions[0];
	struct call *call = pending->call;
	struct error error;

	if (!session_is_recording(session))
		reply(call, false);
	else if (!session_change_result(session))
		pending_refuse_if_stuck(pending, session);
	else if (requests_add_process_map(session_requests(session), call_text(call, "map"),
					  &error) < 0)
		call_fail(call, &error);
	else
		reply(call, true);
}

void method_add_process_map(struct call *call)
{
	const struct services *services = call_context(call);
	struct session *session = sessions_find(services->sessions, call_text(call, "name"));
	struct pending *pending;

	if (!session) {
		reply(call, false);
	} else if (!caller_may_steer(call, session)) {
		call_refuse(call, REFUSAL_DENIED, "session %s is another user's",
			    session_name(session));
	} else if ((pending = pending_new_for(call, session, add_once_changed))) {
		call_set_ticking(call, true);
		add_once_changed(pending);
	}
}
